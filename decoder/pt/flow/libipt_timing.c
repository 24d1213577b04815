#include "decoder/pt/flow/libipt_timing.h"

#include "decoder/image/insn.h"

#include <support/util.h>

struct packet timing_reader_skip_to(struct timing_reader *timing, unsigned types)
{
	for (;;) {
		const struct packet packet = builder_next_packet(timing->builder);

		if (packet.type == PACKET_MODE_EXEC)
			timing->is_32bit = packet.value == MODE_EXEC_32;
		if (packet.type == PACKET_OVF)
			timing->tnt = TNT_EMPTY;
		if (!packet.size || types >> packet.type & 1)
			return packet;
	}
}

/* Reads until there is a TIP, or a TNT bit if the branch can use one. Returns true for a bit. */
static bool use_packet(struct timing_reader *timing, const struct bt_item *run, uint64_t *target)
{
	const bool takes_bit = run->kind == BT_KIND_COND || run->kind == BT_KIND_RET;
	struct item_builder *builder = timing->builder;

	while (!takes_bit || timing->tnt == TNT_EMPTY) {
		const struct packet packet =
			timing_reader_skip_to(timing, 1U << PACKET_TNT | 1U << PACKET_TIP);
		const bool is_tnt = packet.type == PACKET_TNT;

		if (builder->timed && (!is_tnt || (takes_bit && packet.value != TNT_EMPTY)))
			builder_stamp(builder, builder->out->items.count, run->insns);
		if (!is_tnt) {
			*target = packet.value;
			return false;
		}
		timing->tnt = packet.value;
	}
	return true;
}

struct branch_outcome timing_reader_branch(struct timing_reader *timing, const struct bt_item *run)
{
	const uint64_t next = run->from + run->size;
	struct branch_outcome outcome = {
		.used_packet = run->kind != BT_KIND_JUMP && run->kind != BT_KIND_CALL, .taken = true
	};
	struct bt_insn insn = { 0 };

	if (run->kind == BT_KIND_RET)
		outcome.target =
			timing->returns[--timing->return_top % ARRAY_SIZE(timing->returns)];
	else if (bt_space_insn(timing->builder->context.space, run->from, run->flags & BT_32BIT,
			       &insn))
		outcome.target = insn.target;
	if (run->kind == BT_KIND_IND_CALL || (run->kind == BT_KIND_CALL && insn.target != next))
		timing->returns[timing->return_top++ % ARRAY_SIZE(timing->returns)] = next;
	if (outcome.used_packet && use_packet(timing, run, &outcome.target))
		outcome.taken = tnt_take(&timing->tnt, 1) & 1;
	if (!outcome.taken)
		outcome.target = next;
	return outcome;
}
