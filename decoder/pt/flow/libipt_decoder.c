/* Builds runs from libipt's instructions and events. */
#include "decoder/pt/flow/libipt_decoder.h"

#include "decoder/image/insn.h"
#include "decoder/pt/flow/libipt_input.h"
#include "decoder/pt/flow/libipt_timing.h"

enum {
	IP_OR_OVERFLOW =
		1 << PACKET_TIP | 1 << PACKET_TIP_PGE | 1 << PACKET_TIP_PGD | 1 << PACKET_OVF,
};

struct libipt_decoder {
	struct item_builder builder;
	struct timing_reader timing;
	struct pt_insn_decoder *decoder;
	struct libipt_input input;
	struct insn_cache *insns;
	enum pt_exec_mode mode;
	bool enabled;
	bool aborting;
	bool has_pip; /* the last instruction gave a PIP */
	/*
	 * The run in progress. While its size is 0, `from` is the next instruction. Otherwise
	 * `from` is a branch whose outcome is not yet known.
	 */
	struct bt_item run;
	size_t proven_items;
	struct loop_detector detector; /* covers the instructions since the last packet */
	enum bt_reason failure;
};

/*
 * libipt reads one instruction at a time. It would misjudge one that is newer than itself, so it
 * gets a stand-in. It must also stop at one that cannot be decoded here, which no view could list.
 */
static int read_code(uint8_t *buffer, size_t size, const struct pt_asid *asid, uint64_t address,
		     void *context)
{
	const struct libipt_decoder *state = context;
	const size_t fetched = insn_fetch(state->builder.context.space, address, buffer, size);
	const bool is_32bit = state->mode == ptem_32bit;
	struct bt_insn insn;

	(void)asid;
	if (!fetched)
		return -pte_nomap;
	if (state->mode == ptem_16bit)
		return (int)fetched;
	if (!x86_decode_cached(state->insns, reader_of(buffer, fetched), address, is_32bit, &insn))
		return -pte_bad_insn;
	x86_write_stand_in(buffer, insn.size, is_32bit);
	return (int)fetched;
}

/* A packet proves that the runs before it were executed, and gives them its time. */
static void prove(struct libipt_decoder *state)
{
	struct decoded_segment *out = state->builder.out;

	while (state->proven_items < out->items.count)
		out->items.items[state->proven_items++].time = clock_time(&state->builder.clock);
	state->detector = (struct loop_detector){ 0 };
}

static void start_run(struct libipt_decoder *state, uint64_t address)
{
	builder_set_flag(&state->builder, BT_32BIT, state->timing.is_32bit);
	state->run = builder_run(&state->builder, address, address, 0, BT_KIND_END, 0);
}

static void add_run(struct libipt_decoder *state, const uint64_t *target)
{
	/* A run that is cut keeps the state of its last instruction, wherever a PSB falls after
	 * that. */
	if (state->run.kind != BT_KIND_END)
		state->run.flags = (uint16_t)(state->run.flags & ~BT_IN_TRANSACTION) |
				   (state->builder.flags & BT_IN_TRANSACTION);
	if (target) {
		state->run.to = *target;
		state->run.flags |= BT_HAS_TO;
	}
	if (!builder_room(&state->builder, 1) || !builder_add(&state->builder, state->run))
		state->failure = BT_GAP_TOO_LONG;
}

/*
 * libipt shows where a branch went only through the next instruction, `arrived`. When an event
 * comes first, the timing reader has to supply the outcome.
 */
static void resolve_branch(struct libipt_decoder *state, const uint64_t *arrived)
{
	const enum bt_kind kind = state->run.kind;
	const uint64_t next = state->run.from + state->run.size;
	struct branch_outcome outcome;

	if (!state->enabled || !state->run.size)
		return;
	outcome = timing_reader_branch(&state->timing, &state->run);
	if (arrived && *arrived != outcome.target)
		outcome = (struct branch_outcome){ outcome.used_packet,
						   kind != BT_KIND_COND || *arrived != next,
						   *arrived };
	if (outcome.taken)
		add_run(state, &outcome.target);
	if (outcome.used_packet)
		prove(state);
	if (!outcome.taken) {
		state->run.from = next;
		state->run.kind = BT_KIND_END;
		state->run.size = 0;
		return;
	}
	if (outcome.used_packet && kind != BT_KIND_COND)
		builder_check_context(&state->builder, outcome.target, kind > BT_KIND_RET);
	start_run(state, outcome.target);
}

static void add_instruction(struct libipt_decoder *state, const struct pt_insn *insn)
{
	struct bt_item *run = &state->run;
	struct bt_insn branch;

	resolve_branch(state, &insn->ip);
	if (!run->insns)
		start_run(state, insn->ip);
	run->flags = (uint16_t)((run->flags & ~BT_IN_TRANSACTION) |
				(insn->speculative ? BT_IN_TRANSACTION : 0));
	run->insns++;
	state->has_pip = false;
	run->from = insn->ip + insn->size;
	if (insn->iclass == ptic_other || insn->iclass == ptic_ptwrite)
		return;
	if (!x86_decode_cached(state->insns, reader_of(insn->raw, sizeof(insn->raw)), insn->ip,
			       insn->mode == ptem_32bit, &branch) ||
	    branch.kind == BT_KIND_UNKNOWN) {
		state->failure = BT_GAP_MISMATCH;
		return;
	}
	run->from = insn->ip;
	run->kind = (uint8_t)branch.kind;
	run->size = insn->size;
}

static void resume(struct libipt_decoder *state, uint64_t address)
{
	start_run(state, address);
	state->enabled = builder_resume(&state->builder, address);
	if (!state->enabled)
		state->failure = BT_GAP_NO_CODE;
	prove(state);
}

/* An event ends the run, and with it the interval of any waiting cycles. */
static void end_run(struct libipt_decoder *state, enum packet_type packet, const uint64_t *target)
{
	timing_reader_skip_to(&state->timing, 1U << packet);
	builder_stamp(&state->builder, state->builder.out->items.count, state->run.insns);
	add_run(state, target);
	prove(state);
	state->enabled = target != NULL;
}

static void interrupt(struct libipt_decoder *state, uint64_t address, const uint64_t *target)
{
	resolve_branch(state, &address);
	state->run.kind = state->aborting ? BT_KIND_ABORT : BT_KIND_INTERRUPT;
	state->run.flags |= state->aborting ? BT_ABORTED : 0;
	builder_check_for_loop(&state->builder, &state->run);
	end_run(state, target ? PACKET_TIP : PACKET_TIP_PGD, target);
	if (state->aborting)
		builder_set_flag(&state->builder, BT_IN_TRANSACTION, false);
	state->aborting = false;
	if (target) {
		builder_check_context(&state->builder, *target, true);
		start_run(state, *target);
	}
}

static void cut_run(struct libipt_decoder *state)
{
	if (state->enabled && state->run.insns)
		add_run(state, NULL);
	state->enabled = false;
}

static void overflow(struct libipt_decoder *state, const struct pt_event *event)
{
	resolve_branch(state, NULL);
	timing_reader_skip_to(&state->timing, 1U << PACKET_OVF);
	cut_run(state);
	builder_gap(&state->builder, BT_GAP_OVERFLOW, NULL);
	prove(state);
	builder_set_flag(&state->builder, BT_IN_TRANSACTION, false);
	if (!event->ip_suppressed) {
		const struct packet_stream after_overflow = state->builder.packets;

		/* Under an erratum there is no FUP, and libipt has found another way in. */
		if (timing_reader_skip_to(&state->timing, 1U << PACKET_FUP | 1U << PACKET_TIP |
								  1U << PACKET_TIP_PGD)
			    .type == PACKET_TIP_PGD)
			state->builder.packets = after_overflow;
		state->builder.cycles = 0;
		resume(state, event->variant.overflow.ip);
	}
}

static void handle_event(struct libipt_decoder *state, const struct pt_event *event)
{
	switch (event->type) {
	case ptev_enabled:
		timing_reader_skip_to(&state->timing, 1U << PACKET_TIP_PGE);
		resume(state, event->variant.enabled.ip);
		break;
	case ptev_paging:
		state->has_pip = !event->status_update;
		break;
	case ptev_disabled:
		/*
		 * A mov to CR3 that gives a PIP leaves tracing on, but libipt ends the trace there.
		 * A kernel that isolates its page tables has such a mov before each sysret.
		 */
		if (state->has_pip && !state->run.size) {
			state->failure = BT_GAP_MISMATCH;
			break;
		}
		end_run(state, PACKET_TIP_PGD, NULL);
		if (!event->ip_suppressed)
			builder_note_exit(&state->builder, event->variant.disabled.ip);
		prove(state);
		break;
	case ptev_async_disabled:
		interrupt(state, event->variant.async_disabled.at, NULL);
		break;
	case ptev_async_branch:
		interrupt(state, event->variant.async_branch.from, &event->variant.async_branch.to);
		break;
	case ptev_ptwrite:
		builder_ptwrite(&state->builder, event->variant.ptwrite.payload,
				event->ip_suppressed ? NULL : &event->variant.ptwrite.ip,
				!state->enabled);
		break;
	case ptev_overflow:
		overflow(state, event);
		break;
	case ptev_exec_mode:
		state->mode = event->variant.exec_mode.mode;
		break;
	case ptev_tsx:
		resolve_branch(state, event->ip_suppressed ? NULL : &event->variant.tsx.ip);
		state->aborting = event->variant.tsx.aborted && state->enabled;
		builder_set_flag(&state->builder, BT_IN_TRANSACTION,
				 event->variant.tsx.speculative || state->aborting);
		break;
	default:
		break;
	}
}

static int handle_events(struct libipt_decoder *state, int status)
{
	struct pt_event event;

	while (status >= 0 && status & pts_event_pending && !state->failure) {
		status = pt_insn_event(state->decoder, &event, sizeof(event));
		if (status >= 0)
			handle_event(state, &event);
	}
	return status;
}

/* After the last packet, only the code up to the address in the next PSB+ is known to have run. */
static bool is_finished(struct libipt_decoder *state)
{
	const struct pt_segment *segment = state->builder.segment;

	resolve_branch(state, NULL);
	if (!state->enabled || !segment->followed || state->input.damaged)
		return true;
	if (!segment->next.enabled)
		state->failure = BT_GAP_MISMATCH;
	state->builder.out->ends_open =
		segment->next.enabled && state->run.from == segment->next.ip;
	return state->builder.out->ends_open || state->failure;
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

static void follow_instructions(struct libipt_decoder *state, int status)
{
	while ((status = handle_events(state, status)) >= 0 && !state->failure) {
		struct pt_insn insn;

		if (status & pts_eos && is_finished(state))
			return;

		status = pt_insn_next(state->decoder, &insn, sizeof(insn));
		if (status >= 0 && !state->enabled)
			resume(state, insn.ip);
		if (status >= 0 && !state->failure)
			add_instruction(state, &insn);
		if (status >= 0 && loop_detected(&state->detector, insn.ip)) {
			state->builder.out->items.count = state->proven_items;
			state->enabled = false;
			state->failure = BT_GAP_MISMATCH;
		}
	}
	resolve_branch(state, NULL);
	/*
	 * The data may end before a deferred TIP; it is a mismatch only if packets are left over.
	 */
	if (status < 0 && !state->failure &&
	    (pt_errcode(status) != pte_eos ||
	     (state->enabled && state->builder.segment->followed) ||
	     timing_reader_skip_to(&state->timing, IP_OR_OVERFLOW).size))
		state->failure = reason_for(status);
}

static int start(struct libipt_decoder *state)
{
	const struct pt_segment *segment = state->builder.segment;
	struct pt_config config;

	pt_config_init(&config);
	config.cpu = state->builder.trace->cpu;
	config.errata = state->builder.trace->errata;
	config.errata.bdm70 = false; /* its input has no stray FUP */
	if (libipt_input_prepare(&state->input, state->builder.trace, segment)) {
		config.begin = state->input.begin;
		config.end = state->input.end;
		state->decoder = pt_insn_alloc_decoder(&config);
	}
	if (!state->decoder) {
		state->builder.out->out_of_memory = true;
		return -pte_nomem;
	}
	pt_image_set_callback(pt_insn_get_image(state->decoder), read_code, state);
	state->builder.context =
		trace_context(state->builder.trace, segment->stream, segment->header.time, NULL);
	builder_set_flag(&state->builder, BT_IN_TRANSACTION, segment->header.in_transaction);
	if (segment->header.end == PACKET_PSBEND)
		timing_reader_skip_to(&state->timing, 1U << PACKET_PSBEND);
	if (segment->header.end == PACKET_PSBEND && segment->header.enabled)
		resume(state, segment->header.ip);
	return pt_insn_sync_set(state->decoder, 0);
}

enum bt_reason decode_with_libipt(struct insn_cache *insns, const struct pt_trace *trace,
				  const struct pt_segment *segment, struct decoded_segment *out)
{
	struct libipt_decoder state = { .timing = { .builder = &state.builder, .tnt = TNT_EMPTY },
					.insns = insns };
	const struct bt_item *last;
	bool enabled;

	builder_begin(&state.builder, trace, segment, out);
	follow_instructions(&state, start(&state));
	pt_insn_free_decoder(state.decoder);
	free(state.input.begin);
	if (!state.failure)
		timing_reader_skip_to(&state.timing, 0);
	if (!state.failure && state.input.damaged)
		state.failure = BT_GAP_BAD_PACKET;
	enabled = state.enabled || state.failure;
	if (out->ends_open && !state.run.insns)
		add_run(&state, NULL);
	cut_run(&state);
	prove(&state);
	last = out->items.count ? vec_last(&out->items) : NULL;
	if (state.failure && !(last && last->type == BT_ITEM_GAP && last->reason == state.failure))
		builder_gap(&state.builder, state.failure,
			    state.failure != BT_GAP_BAD_PACKET && state.run.from ? &state.run.from
										 : NULL);
	builder_finish(&state.builder, enabled);
	return state.failure;
}
