/* Builds runs from libipt's instructions and events. */
#include "decoder/pt/decode.h"
#include "decoder/pt/flow/libipt_timing.h"

enum {
	FLOW_PACKETS = 1 << PACKET_TNT | 1 << PACKET_TIP | 1 << PACKET_TIP_PGE |
		       1 << PACKET_TIP_PGD | 1 << PACKET_OVF,
};

struct path {
	struct flow flow;
	struct follower follower;
	struct pt_insn_decoder *decoder;
	bool enabled;
	bool aborting;
	bool damaged; /* after the bytes that libipt gets */
	/* While its size is 0, `from` is the next instruction; then a branch that is not yet
	 * settled. */
	struct bt_item run;
	size_t proven_items;
	struct lap lap; /* of the instructions since the last packet */
	enum bt_reason trouble;
};

static int read_code(uint8_t *buffer, size_t size, const struct pt_asid *asid, uint64_t address,
		     void *context)
{
	const struct path *path = context;
	const size_t fetched = insn_fetch(path->flow.context.space, address, buffer, size);

	(void)asid;
	return fetched ? (int)fetched : -pte_nomap;
}

/* Runs that direct branches closed take the time of the packet that proves them. */
static void prove(struct path *path)
{
	struct decoded *out = path->flow.out;

	while (path->proven_items < out->items.count)
		out->items.items[path->proven_items++].time = clock_time(&path->flow.clock);
	path->lap = (struct lap){ 0 };
}

static void start_run(struct path *path, uint64_t address)
{
	flow_set_flag(&path->flow, BT_32BIT, path->follower.is_32bit);
	path->run = flow_run(&path->flow, address, address, 0, BT_KIND_END, 0);
}

static void add_run(struct path *path, const uint64_t *target)
{
	/* A run that is cut keeps the state of its last instruction, wherever a PSB falls after
	 * that. */
	if (path->run.kind != BT_KIND_END)
		path->run.flags = (uint16_t)(path->run.flags & ~BT_IN_TRANSACTION) |
				  (path->flow.flags & BT_IN_TRANSACTION);
	if (target) {
		path->run.to = *target;
		path->run.flags |= BT_HAS_TO;
	}
	if (!flow_room(&path->flow, 1) || !flow_add(&path->flow, path->run))
		path->trouble = BT_GAP_TOO_LONG;
}

/* libipt tells where a branch went only by the next instruction; before an event, the follower
 * must. */
static void settle_branch(struct path *path, const uint64_t *arrived)
{
	const enum bt_kind kind = path->run.kind;
	const uint64_t next = path->run.from + path->run.size;
	struct verdict verdict;

	if (!path->enabled || !path->run.size)
		return;
	verdict = follower_branch(&path->follower, &path->run);
	if (arrived && *arrived != verdict.target)
		verdict = (struct verdict){ verdict.used_packet,
					    kind != BT_KIND_COND || *arrived != next, *arrived };
	if (verdict.taken)
		add_run(path, &verdict.target);
	if (verdict.used_packet)
		prove(path);
	if (!verdict.taken) {
		path->run.from = next;
		path->run.kind = BT_KIND_END;
		path->run.size = 0;
		return;
	}
	if (verdict.used_packet && kind != BT_KIND_COND)
		flow_check_context(&path->flow, verdict.target, kind > BT_KIND_RET);
	start_run(path, verdict.target);
}

static void add_instruction(struct path *path, const struct pt_insn *insn)
{
	struct bt_item *run = &path->run;
	struct bt_insn branch;

	settle_branch(path, &insn->ip);
	if (!run->insns)
		start_run(path, insn->ip);
	run->flags = (uint16_t)((run->flags & ~BT_IN_TRANSACTION) |
				(insn->speculative ? BT_IN_TRANSACTION : 0));
	run->insns++;
	run->from = insn->ip + insn->size;
	if (insn->iclass == ptic_other || insn->iclass == ptic_ptwrite)
		return;
	if (!bt_space_insn(path->flow.context.space, insn->ip, insn->mode == ptem_32bit, &branch) ||
	    branch.kind == BT_KIND_UNKNOWN) {
		path->trouble = BT_GAP_MISMATCH;
		return;
	}
	run->from = insn->ip;
	run->kind = (uint8_t)branch.kind;
	run->size = insn->size;
}

static void resume(struct path *path, uint64_t address)
{
	start_run(path, address);
	path->enabled = flow_resume(&path->flow, address);
	if (!path->enabled)
		path->trouble = BT_GAP_NO_CODE;
	prove(path);
}

/* An event ends the run, and with it the interval of any waiting cycles. */
static void end_run(struct path *path, enum packet_type packet, const uint64_t *target)
{
	follower_skip_to(&path->follower, 1U << packet);
	flow_stamp(&path->flow, path->flow.out->items.count, path->run.insns);
	add_run(path, target);
	prove(path);
	path->enabled = target != NULL;
}

static void interrupt(struct path *path, uint64_t address, const uint64_t *target)
{
	settle_branch(path, &address);
	path->run.kind = path->aborting ? BT_KIND_ABORT : BT_KIND_INTERRUPT;
	path->run.flags |= path->aborting ? BT_ABORTED : 0;
	flow_check_for_loop(&path->flow, &path->run);
	end_run(path, target ? PACKET_TIP : PACKET_TIP_PGD, target);
	if (path->aborting)
		flow_set_flag(&path->flow, BT_IN_TRANSACTION, false);
	path->aborting = false;
	if (target) {
		flow_check_context(&path->flow, *target, true);
		start_run(path, *target);
	}
}

static void cut_run(struct path *path)
{
	if (path->enabled && path->run.insns)
		add_run(path, NULL);
	path->enabled = false;
}

static void overflow(struct path *path, const struct pt_event *event)
{
	settle_branch(path, NULL);
	follower_skip_to(&path->follower, 1U << PACKET_OVF);
	cut_run(path);
	flow_gap(&path->flow, BT_GAP_OVERFLOW, NULL);
	prove(path);
	flow_set_flag(&path->flow, BT_IN_TRANSACTION, false);
	if (!event->ip_suppressed) {
		const struct packet_stream after_overflow = path->flow.packets;

		/* Under an erratum there is no FUP, and libipt has found another way in. */
		if (follower_skip_to(&path->follower,
				     1U << PACKET_FUP | 1U << PACKET_TIP | 1U << PACKET_TIP_PGD)
			    .type == PACKET_TIP_PGD)
			path->flow.packets = after_overflow;
		path->flow.cycles = 0;
		resume(path, event->variant.overflow.ip);
	}
}

static void handle_event(struct path *path, const struct pt_event *event)
{
	switch (event->type) {
	case ptev_enabled:
		follower_skip_to(&path->follower, 1U << PACKET_TIP_PGE);
		resume(path, event->variant.enabled.ip);
		break;
	case ptev_disabled:
		end_run(path, PACKET_TIP_PGD, NULL);
		if (!event->ip_suppressed)
			flow_note_exit(&path->flow, event->variant.disabled.ip);
		prove(path);
		break;
	case ptev_async_disabled:
		interrupt(path, event->variant.async_disabled.at, NULL);
		break;
	case ptev_async_branch:
		interrupt(path, event->variant.async_branch.from, &event->variant.async_branch.to);
		break;
	case ptev_ptwrite:
		flow_ptwrite(&path->flow, event->variant.ptwrite.payload,
			     event->ip_suppressed ? NULL : &event->variant.ptwrite.ip,
			     !path->enabled);
		break;
	case ptev_overflow:
		overflow(path, event);
		break;
	case ptev_tsx:
		settle_branch(path, event->ip_suppressed ? NULL : &event->variant.tsx.ip);
		path->aborting = event->variant.tsx.aborted && path->enabled;
		flow_set_flag(&path->flow, BT_IN_TRANSACTION,
			      event->variant.tsx.speculative || path->aborting);
		break;
	default:
		break;
	}
}

static int handle_events(struct path *path, int status)
{
	struct pt_event event;

	while (status >= 0 && status & pts_event_pending && !path->trouble) {
		status = pt_insn_event(path->decoder, &event, sizeof(event));
		if (status >= 0)
			handle_event(path, &event);
	}
	return status;
}

/* Past the last packet, only the way to the address in the next PSB+ is proved. */
static bool is_finished(struct path *path)
{
	const struct pt_segment *segment = path->flow.segment;

	settle_branch(path, NULL);
	if (!path->enabled || !segment->followed || path->damaged)
		return true;
	if (!segment->next.enabled)
		path->trouble = BT_GAP_MISMATCH;
	path->flow.out->ends_open = segment->next.enabled && path->run.from == segment->next.ip;
	return path->flow.out->ends_open || path->trouble;
}

static enum bt_reason reason_for(int status)
{
	switch (pt_errcode(status)) {
	case pte_nomap:
		return BT_GAP_NO_CODE;
	case pte_bad_opc:
	case pte_bad_packet:
	case pte_bad_context:
	case pte_nosync:
		return BT_GAP_BAD_PACKET;
	default:
		return BT_GAP_MISMATCH;
	}
}

static void follow_instructions(struct path *path, int status)
{
	while ((status = handle_events(path, status)) >= 0 && !path->trouble) {
		struct pt_insn insn;

		if (status & pts_eos && is_finished(path))
			return;

		status = pt_insn_next(path->decoder, &insn, sizeof(insn));
		if (status >= 0 && !path->enabled)
			resume(path, insn.ip);
		if (status >= 0 && !path->trouble)
			add_instruction(path, &insn);
		if (status >= 0 && lap_is_complete(&path->lap, insn.ip)) {
			path->flow.out->items.count = path->proven_items;
			path->enabled = false;
			path->trouble = BT_GAP_MISMATCH;
		}
	}
	settle_branch(path, NULL);
	/* The data may end before a deferred TIP; it is a mismatch only if packets are left over.
	 */
	if (status < 0 && !path->trouble &&
	    (pt_errcode(status) != pte_eos || path->flow.segment->followed ||
	     follower_skip_to(&path->follower, FLOW_PACKETS & ~(1U << PACKET_TNT)).size))
		path->trouble = reason_for(status);
}

/*
 * libipt reads ahead, and fails the event before a packet that is damaged, cut,
 * or half of a pair. So it gets the bytes up to the last packet that stands alone.
 */
static const uint8_t *usable_end(const struct flow *flow, bool *damaged)
{
	struct packet_stream packets = flow->packets;
	const uint8_t *end = packets.at + PSB_SIZE;
	bool fup_stands_alone = false;
	struct packet packet;

	while ((packet = packet_next(&packets)).size) {
		if (FLOW_PACKETS >> packet.type & 1 || packet.type == PACKET_PSBEND ||
		    (packet.type == PACKET_PTW && !packet.has_ip) ||
		    (packet.type == PACKET_FUP && fup_stands_alone))
			end = packets.at;
		if (packet.type == PACKET_OVF || packet.type == PACKET_MODE_TSX ||
		    packet.type == PACKET_PTW || end == packets.at)
			fup_stands_alone = packet.type == PACKET_OVF || packet.type == PACKET_PTW ||
					   (packet.type == PACKET_MODE_TSX &&
					    !(packet.value & MODE_TSX_ABORT));
	}
	/* Under this erratum a stray byte follows TMA, and libipt knows to skip it. */
	*damaged = packet.type == PACKET_INVALID && !flow->trace->errata.skz84;
	return packet.type == PACKET_INVALID && !*damaged ? packets.end : end;
}

static int start(struct path *path)
{
	const struct pt_segment *segment = path->flow.segment;
	struct pt_config config;

	pt_config_init(&config);
	config.begin = (uint8_t *)segment->begin;
	config.end = (uint8_t *)usable_end(&path->flow, &path->damaged);
	config.cpu = path->flow.trace->cpu;
	config.errata = path->flow.trace->errata;
	path->decoder = pt_insn_alloc_decoder(&config);
	if (!path->decoder) {
		path->flow.out->out_of_memory = true;
		return -pte_nomem;
	}
	pt_image_set_callback(pt_insn_get_image(path->decoder), read_code, path);
	path->flow.context =
		trace_context(path->flow.trace, segment->stream, segment->header.time, NULL);
	flow_set_flag(&path->flow, BT_IN_TRANSACTION, segment->header.in_transaction);
	if (segment->header.end == PACKET_PSBEND)
		follower_skip_to(&path->follower, 1U << PACKET_PSBEND);
	if (segment->header.end == PACKET_PSBEND && segment->header.enabled)
		resume(path, segment->header.ip);
	return pt_insn_sync_set(path->decoder, 0);
}

enum bt_reason decode_with_libipt(const struct pt_trace *trace, const struct pt_segment *segment,
				  struct decoded *out)
{
	struct path path = { .follower = { .flow = &path.flow, .tnt = TNT_EMPTY } };
	const struct bt_item *last;
	bool enabled;

	flow_begin(&path.flow, trace, segment, out);
	follow_instructions(&path, start(&path));
	pt_insn_free_decoder(path.decoder);
	if (!path.trouble)
		follower_skip_to(&path.follower, 0);
	if (!path.trouble && path.damaged)
		path.trouble = BT_GAP_BAD_PACKET;
	enabled = path.enabled || path.trouble;
	if (out->ends_open && !path.run.insns)
		add_run(&path, NULL);
	cut_run(&path);
	prove(&path);
	last = out->items.count ? vec_last(&out->items) : NULL;
	if (path.trouble && !(last && last->type == BT_ITEM_GAP && last->reason == path.trouble))
		flow_gap(&path.flow, path.trouble,
			 path.trouble != BT_GAP_BAD_PACKET && path.run.from ? &path.run.from
									    : NULL);
	flow_finish(&path.flow, enabled);
	return path.trouble;
}
