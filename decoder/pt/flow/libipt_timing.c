#include "decoder/pt/flow/libipt_timing.h"

#include "decoder/image/insn.h"

#include <support/util.h>

struct packet follower_skip_to(struct follower *follower, unsigned types)
{
	for (;;) {
		const struct packet packet = flow_next_packet(follower->flow);

		if (packet.type == PACKET_MODE_EXEC)
			follower->is_32bit = packet.value == MODE_EXEC_32;
		if (packet.type == PACKET_OVF)
			follower->tnt = TNT_EMPTY;
		if (!packet.size || types >> packet.type & 1)
			return packet;
	}
}

/* Reads on until there is a bit, if one will do, or a TIP. Returns whether it is a bit. */
static bool use_packet(struct follower *follower, const struct bt_item *run, uint64_t *target)
{
	const bool takes_bit = run->kind == BT_KIND_COND || run->kind == BT_KIND_RET;
	struct flow *flow = follower->flow;

	while (!takes_bit || follower->tnt == TNT_EMPTY) {
		const struct packet packet =
			follower_skip_to(follower, 1U << PACKET_TNT | 1U << PACKET_TIP);
		const bool is_tnt = packet.type == PACKET_TNT;

		if (flow->timed && (!is_tnt || (takes_bit && packet.value != TNT_EMPTY)))
			flow_stamp(flow, flow->out->items.count, run->insns);
		if (!is_tnt) {
			*target = packet.value;
			return false;
		}
		follower->tnt = packet.value;
	}
	return true;
}

struct verdict follower_branch(struct follower *follower, const struct bt_item *run)
{
	const uint64_t next = run->from + run->size;
	struct verdict verdict = { .used_packet =
					   run->kind != BT_KIND_JUMP && run->kind != BT_KIND_CALL,
				   .taken = true };
	struct bt_insn insn = { 0 };

	if (run->kind == BT_KIND_RET)
		verdict.target =
			follower->returns[--follower->return_top % ARRAY_SIZE(follower->returns)];
	else if (bt_space_insn(follower->flow->context.space, run->from, run->flags & BT_32BIT,
			       &insn))
		verdict.target = insn.target;
	if (run->kind == BT_KIND_IND_CALL || (run->kind == BT_KIND_CALL && insn.target != next))
		follower->returns[follower->return_top++ % ARRAY_SIZE(follower->returns)] = next;
	if (verdict.used_packet && use_packet(follower, run, &verdict.target))
		verdict.taken = tnt_take(&follower->tnt, 1) & 1;
	if (!verdict.taken)
		verdict.target = next;
	return verdict;
}
