/*
 * Decodes one segment on the fast path. This file handles everything between branches: PSB+,
 * tracing going on and off, interrupts, transactions, and recovery after an error.
 */
#include "decoder/pt/fast/state.h"

#include "decoder/image/branch_class.h"

/* The size of the output at some point, so that what came later can be dropped. */
struct output_size {
	size_t items;
	size_t slices;
	size_t stamps;
};

struct segment_decoder {
	struct fast_task *task;
	struct packet packet; /* the last that was read */
	bool lost;            /* tracing is on, but we cannot follow it */
	bool ends_enabled;
	bool aborting; /* the next FUP is where a transaction was aborted */
	bool has_lost_returns;
	/* While lost, resume at a TIP; not after a mismatch, as the code may be wrong. */
	bool trusts_tips;
	bool overflowed; /* the next FUP says where tracing went on */
	uint64_t missing_code;
	/* Set if the last item is a system call that turned tracing off. */
	struct block_node *system_call;
	/*
	 * Decoding resumed at a TIP, which the CPU may have deferred. The output since then is
	 * provisional until the next event.
	 */
	bool guessing;
	struct output_size before_guess;
	struct fast_decoder fast;
};

static enum outcome add(struct fast_decoder *fast, struct bt_item item)
{
	return builder_room(&fast->builder, 1) && builder_add(&fast->builder, item)
		       ? OUTCOME_OK
		       : OUTCOME_TOO_LONG;
}

static struct bt_item whole_run(const struct fast_decoder *fast)
{
	const struct block_node *node = fast->node;

	return builder_run(&fast->builder, node->start, node->last, node->insns, node->kind,
			   node->size);
}

/* Adds a run that an event has ended, which also ends the interval of any waiting cycles. */
static enum outcome add_last_run(struct segment_decoder *decoder, struct bt_item run)
{
	struct item_builder *builder = &decoder->fast.builder;

	decoder->guessing = false;
	builder_stamp(builder, builder->out->items.count, run.insns);
	return add(&decoder->fast, run);
}

static bool push_return(struct fast_decoder *fast, struct block_node *call)
{
	const struct block_node *site = graph_after(fast->cache, call);

	if (!site)
		return false;
	fast_push_return(fast, cache_key(node_ref(fast->cache, site), 0));
	return true;
}

/* Only a direct jump or call can be passed without a packet. */
static enum outcome pass_direct(struct fast_decoder *fast, struct loop_detector *detector)
{
	struct block_node *node = fast->node, *target;
	struct bt_item run = whole_run(fast);

	if (!node_is_direct(node) || loop_detected(detector, node->start))
		return node->kind == BT_KIND_UNKNOWN ? OUTCOME_BAD_CODE : OUTCOME_MISMATCH;
	target = graph_taken(fast->cache, node);
	if (!target || (node_pushes(node) && !push_return(fast, node)))
		return OUTCOME_NO_MEMORY;
	fast->node = target;
	run.to = node->target;
	run.flags |= BT_HAS_TO;
	return add(fast, run);
}

/* Follows direct branches to an address, and fills in the run that stops before it. */
static enum outcome walk_to(struct fast_decoder *fast, uint64_t address, enum bt_kind kind,
			    struct bt_item *run)
{
	enum outcome outcome = OUTCOME_OK;

	for (struct loop_detector detector = { 0 }; outcome == OUTCOME_OK;
	     outcome = pass_direct(fast, &detector)) {
		const struct block_node *node = fast->node;

		graph_scan(fast->cache, fast->node);
		if (address >= node->block && address <= node->last) {
			const struct block part =
				block_scan_cached(&fast->cache->insns, code_key_space(node->code),
						  node->block, address, node->code & 1);

			*run = builder_run(&fast->builder, node->start, address,
					   node->insns_before + part.insns, kind, 0);
			if (part.last == address)
				return OUTCOME_OK;
		}
		if (fast->unbound_pips)
			graph_find_cr3_write(fast->node, &fast->unbound_pips);
	}
	return outcome;
}

/*
 * A TIP.PGD takes the place of the next branch's packet, or belongs to a direct branch that goes to
 * its address. SKL014: a direct branch out of a filtered range may give no address.
 */
static bool turns_tracing_off(const struct fast_decoder *fast, const struct packet *packet)
{
	const struct block_node *node = fast->node;

	if (!node_is_direct(node))
		return node->kind != BT_KIND_UNKNOWN;
	return packet->has_ip ? node->target == packet->value
			      : filters_exclude(&fast->builder.trace->filters,
						code_key_space(node->code), node->target);
}

/*
 * With a filter on CR3, a mov to it turns tracing off, and then gives no PIP. Returns true and
 * fills in the run if the current block has such a mov.
 */
static bool leaves_address_space(struct fast_decoder *fast, struct bt_item *run)
{
	const struct block_node *node = fast->node;
	const struct block part = graph_find_cr3_write(fast->node, &fast->unbound_pips);

	if (part.insns)
		*run = builder_run(&fast->builder, node->start, part.last,
				   node->insns_before + part.insns, BT_KIND_END, 0);
	return part.insns;
}

static enum outcome disable(struct segment_decoder *decoder, const struct packet *packet)
{
	struct fast_decoder *fast = &decoder->fast;
	enum outcome outcome = OUTCOME_OK;

	for (struct loop_detector detector = { 0 }; outcome == OUTCOME_OK;
	     outcome = pass_direct(fast, &detector)) {
		struct bt_item run;

		graph_scan(fast->cache, fast->node);
		if (!packet->has_ip && leaves_address_space(fast, &run)) {
			fast->node = NULL;
			return add_last_run(decoder, run);
		}
		if (turns_tracing_off(fast, packet)) {
			outcome = add_last_run(decoder, whole_run(fast));
			if (outcome == OUTCOME_OK && packet->has_ip)
				builder_note_exit(&fast->builder, packet->value);
			if (!packet->has_ip && fast->node->kind == BT_KIND_SYSCALL)
				decoder->system_call = fast->node;
			fast->node = NULL;
			break;
		}
	}
	return outcome;
}

static enum outcome resume(struct segment_decoder *decoder, uint64_t address)
{
	struct fast_decoder *fast = &decoder->fast;

	builder_set_flag(&fast->builder, BT_32BIT, fast->next_is_32bit);
	decoder->overflowed = false;
	decoder->lost = !builder_resume(&fast->builder, address);
	if (fast->builder.out->out_of_memory)
		return OUTCOME_NO_MEMORY;
	if (!decoder->lost)
		return fast_land(fast, address);
	fast->options.lenient = decoder->has_lost_returns = decoder->trusts_tips = true;
	fast->return_count = 0;
	decoder->missing_code = address;
	return OUTCOME_OK;
}

static bool has_code_at(const struct segment_decoder *decoder, const struct packet *packet)
{
	return packet->has_ip &&
	       space_code(decoder->fast.builder.context.space, packet->value).left;
}

/* A bound FUP says where execution stands, so it is also a way back from missing code. */
static enum outcome reach_bound_fup(struct segment_decoder *decoder, const struct packet *fup)
{
	struct bt_item so_far;

	if (decoder->fast.node && fup->has_ip)
		return walk_to(&decoder->fast, fup->value, BT_KIND_END, &so_far);
	if (decoder->lost && decoder->trusts_tips && has_code_at(decoder, fup))
		return resume(decoder, fup->value);
	return OUTCOME_OK;
}

/* Reads and reaches the FUP that a packet has announced. After an error it can be read again. */
static enum outcome read_bound_fup(struct segment_decoder *decoder, struct packet *fup)
{
	struct item_builder *builder = &decoder->fast.builder;
	const struct packet_stream before = builder->packets;
	enum outcome outcome;

	*fup = builder_next_packet(builder);
	if (fup->type == PACKET_OVF && !decoder->lost)
		return OUTCOME_OVERFLOW;
	if (fup->type == PACKET_FUP)
		outcome = reach_bound_fup(decoder, fup);
	else
		outcome = fup->type == PACKET_END ? OUTCOME_END : OUTCOME_BAD_PACKET;
	if (outcome != OUTCOME_OK)
		builder->packets = before;
	return outcome;
}

/* Transactions are left to libipt, unless it has already failed on this segment or would fail. */
static enum outcome note_transaction(struct segment_decoder *decoder, uint64_t mode)
{
	struct fast_decoder *fast = &decoder->fast;
	enum outcome outcome = OUTCOME_OK;
	struct packet fup;

	if (!fast->options.lenient && (mode || fast->node))
		return OUTCOME_BAD_PACKET;
	/* The settler decides whether a run is rolled back, so it needs the run as an item. */
	if (mode && fast->options.output != OUTPUT_TOTALS)
		fast->options.output = OUTPUT_ITEMS;
	decoder->aborting = (fast->node || decoder->lost) && mode & MODE_TSX_ABORT;
	if (decoder->aborting)
		return OUTCOME_OK;
	/* While tracing is on, a FUP says where the change takes effect. */
	if (fast->node)
		outcome = read_bound_fup(decoder, &fup);
	if (outcome == OUTCOME_OK)
		builder_set_flag(&fast->builder, BT_IN_TRANSACTION, mode & MODE_TSX_INSIDE);
	return outcome;
}

static enum outcome note_ptwrite(struct segment_decoder *decoder, const struct packet *packet)
{
	struct fast_decoder *fast = &decoder->fast;
	struct packet fup = { .type = PACKET_FUP };
	enum outcome outcome = OUTCOME_OK;

	if (packet->has_ip) {
		outcome = read_bound_fup(decoder, &fup);
	} else if (fast->node) {
		/* If the last branch led into missing code, the gap comes first. */
		graph_scan(fast->cache, fast->node);
		if (fast->node->kind == BT_KIND_UNKNOWN && fast->node->last == fast->node->block)
			outcome = OUTCOME_BAD_CODE;
	}
	if (outcome == OUTCOME_OK)
		builder_ptwrite(&fast->builder, packet->value, fup.has_ip ? &fup.value : NULL,
				!fast->node);
	return outcome;
}

/* Packets that leave control flow as it is. */
static enum outcome note_status(struct segment_decoder *decoder, const struct packet *packet)
{
	switch (packet->type) {
	case PACKET_MODE_EXEC:
		decoder->fast.next_is_32bit = packet->value == MODE_EXEC_32;
		return packet->value == MODE_EXEC_32 || packet->value == MODE_EXEC_64
			       ? OUTCOME_OK
			       : OUTCOME_BAD_PACKET;
	case PACKET_MODE_TSX:
		return note_transaction(decoder, packet->value);
	case PACKET_PTW:
		return note_ptwrite(decoder, packet);
	case PACKET_FUP:
		return packet->is_bound ? OUTCOME_OK : OUTCOME_BAD_PACKET;
	case PACKET_PIP:
		decoder->fast.unbound_pips++;
		return OUTCOME_OK;
	case PACKET_STOP:
		return decoder->fast.node ? OUTCOME_BAD_PACKET : OUTCOME_OK;
	case PACKET_PAD:
	case PACKET_EXSTOP:
	case PACKET_VMCS:
	case PACKET_MNT:
	case PACKET_MWAIT:
	case PACKET_PWRE:
	case PACKET_PWRX:
		return OUTCOME_OK;
	case PACKET_END:
		return OUTCOME_END;
	case PACKET_OVF:
		return OUTCOME_OVERFLOW;
	default:
		return OUTCOME_BAD_PACKET;
	}
}

/* SKD022: a VM entry that turns tracing off has a FUP, as if an interrupt had come before it. */
static bool is_at_vm_entry(const struct segment_decoder *decoder, uint64_t address)
{
	const struct block_node *node = decoder->fast.node;

	return node->kind == BT_KIND_SYSRET && node->last == address && !decoder->aborting &&
	       decoder->fast.builder.trace->errata.skd022 &&
	       graph_insn_is(node, address, X86_VM_ENTRY);
}

/* A FUP says where an interrupt struck, and the packet after it where that led. */
static enum outcome interrupt(struct segment_decoder *decoder, uint64_t address)
{
	struct fast_decoder *fast = &decoder->fast;
	struct packet_stream before;
	struct packet packet;
	struct bt_item run;
	enum outcome outcome;

	do {
		before = fast->builder.packets;
		packet = builder_next_packet(&fast->builder);
		if (packet.type == PACKET_TIP_PGD || (packet.type == PACKET_TIP && packet.has_ip))
			break;
		if ((outcome = note_status(decoder, &packet)) != OUTCOME_OK)
			return outcome;
	} while (true);
	outcome =
		walk_to(fast, address, decoder->aborting ? BT_KIND_ABORT : BT_KIND_INTERRUPT, &run);
	if (outcome != OUTCOME_OK) {
		fast->builder.packets = before;
		return outcome;
	}
	if (packet.type == PACKET_TIP_PGD && is_at_vm_entry(decoder, address))
		run = whole_run(fast);
	else
		builder_check_for_loop(&fast->builder, &run);
	fast->node = NULL;
	if (decoder->aborting) {
		run.flags |= BT_ABORTED;
		note_transaction(decoder, 0);
	}
	if (packet.type == PACKET_TIP_PGD)
		return add_last_run(decoder, run);
	run.to = packet.value;
	run.flags |= BT_HAS_TO;
	outcome = add_last_run(decoder, run);
	builder_check_context(&fast->builder, packet.value, true);
	return outcome == OUTCOME_OK ? fast_land(fast, packet.value) : outcome;
}

static enum outcome event_while_on(struct segment_decoder *decoder, const struct packet *packet)
{
	if (packet->type == PACKET_TIP_PGD)
		return disable(decoder, packet);
	if (packet->is_bound)
		return reach_bound_fup(decoder, packet);
	if (packet->type == PACKET_FUP && packet->has_ip)
		return interrupt(decoder, packet->value);
	return note_status(decoder, packet);
}

static enum outcome fup_while_lost(struct segment_decoder *decoder, const struct packet *fup)
{
	enum outcome outcome;

	if (fup->is_bound)
		return reach_bound_fup(decoder, fup);
	if (decoder->overflowed && fup->has_ip)
		return resume(decoder, fup->value);
	/* After an abort in missing code, the handler runs outside the transaction. */
	if (!has_code_at(decoder, fup))
		return decoder->aborting ? note_transaction(decoder, 0) : OUTCOME_OK;
	/* Where an interrupt struck is certain, and may be the crash that a user is after. */
	outcome = resume(decoder, fup->value);
	return outcome == OUTCOME_OK && decoder->fast.node ? interrupt(decoder, fup->value)
							   : outcome;
}

static enum outcome guess_at_tip(struct segment_decoder *decoder, const struct packet *tip)
{
	const struct decoded_segment *out = decoder->fast.builder.out;

	if (!decoder->trusts_tips || decoder->fast.defers_tips || !has_code_at(decoder, tip))
		return OUTCOME_OK;
	decoder->guessing = true;
	decoder->before_guess =
		(struct output_size){ out->items.count, out->slices.count, out->stamps.count };
	return resume(decoder, tip->value);
}

static enum outcome packet_while_lost(struct segment_decoder *decoder, const struct packet *packet)
{
	decoder->fast.builder.cycles = 0;
	switch (packet->type) {
	case PACKET_TIP_PGD: /* after an OVF this is erratum APL11, and tracing is off just the same
			      */
		decoder->lost = false;
		return OUTCOME_OK;
	case PACKET_TIP_PGE:
		return packet->has_ip ? resume(decoder, packet->value) : OUTCOME_OK;
	case PACKET_FUP:
		return fup_while_lost(decoder, packet);
	case PACKET_TIP:
		return guess_at_tip(decoder, packet);
	case PACKET_OVF:
		return OUTCOME_OVERFLOW;
	case PACKET_MODE_EXEC:
	case PACKET_MODE_TSX:
	case PACKET_PTW:
		return note_status(decoder, packet) == OUTCOME_NO_MEMORY ? OUTCOME_NO_MEMORY
									 : OUTCOME_OK;
	case PACKET_END:
	case PACKET_INVALID:
		return OUTCOME_END;
	default:
		return OUTCOME_OK;
	}
}

/*
 * When runs are counted without cycles, a system call that simply returns can be part of a run.
 * That saves a slice, which costs as much as a few hundred branches.
 */
static bool joins_across_pauses(const struct fast_decoder *fast)
{
	const struct item_builder *builder = &fast->builder;
	const enum decode_output output = fast->options.output;

	if (builder->trace->has_cycles || builder->cycles || builder->out->stamps.count)
		return false;
	return output == OUTPUT_TOTALS || output == OUTPUT_PACKED_RUNS ||
	       (output == OUTPUT_CALLS && !fast->cache->filter_walk->keeps_run);
}

/*
 * Continues the run of a system call that simply returned to `address`, and returns whether it did.
 */
static bool passes_system_call(struct fast_decoder *fast, struct block_node *call, uint64_t address)
{
	struct item_builder *builder = &fast->builder;
	const struct packet_stream *packets = &builder->packets;
	struct decoded_segment *out = builder->out;
	struct block_node *rest;

	if (!joins_across_pauses(fast) || out->out_of_memory ||
	    address != call->last + call->size || fast->next_is_32bit != (call->code & 1) ||
	    packets->at == packets->end || !(is_short_tnt(*packets->at) || is_tip(*packets->at)) ||
	    (!call->after && is_sigreturn(builder->context.space, vec_last(&out->items))) ||
	    !builder_context_is_unchanged(builder, address) ||
	    !(rest = graph_after(fast->cache, call)))
		return false;
	graph_scan(fast->cache, rest);
	if (rest->kind == BT_KIND_UNKNOWN)
		return false;
	out->items.count--;
	vec_last(&out->slices)->unlisted.pauses++;
	fast->node = rest;
	return true;
}

static enum outcome packet_while_off(struct segment_decoder *decoder, const struct packet *packet)
{
	struct block_node *call = decoder->system_call;

	if (packet->type != PACKET_MODE_EXEC && packet->type != PACKET_PIP)
		decoder->system_call = NULL;
	if (packet->type == PACKET_TIP_PGE && packet->has_ip && call &&
	    passes_system_call(&decoder->fast, call, packet->value))
		return OUTCOME_OK;
	if (packet->type == PACKET_TIP_PGE && packet->has_ip)
		return resume(decoder, packet->value);
	return note_status(decoder, packet);
}

/* Adds what packets have proved of the current run. */
static void add_proven_part(struct fast_decoder *fast)
{
	const struct block_node *node = fast->node;

	if (node && node->system_call) {
		fast->node = node_at(fast->cache->arena, node->system_call);
		builder_add(&fast->builder, whole_run(fast));
	} else if (node && node->insns_before)
		builder_add(&fast->builder, builder_run(&fast->builder, node->start, node->block,
							node->insns_before, BT_KIND_END, 0));
	fast->node = NULL;
}

static enum bt_reason reason_for(const struct segment_decoder *decoder, enum outcome outcome)
{
	const struct block_node *node = decoder->fast.node;

	switch (outcome) {
	case OUTCOME_BAD_CODE:
		return space_code(code_key_space(node->code), node->last).left ? BT_GAP_MISMATCH
									       : BT_GAP_NO_CODE;
	case OUTCOME_NO_RETURN:
		return decoder->has_lost_returns ? BT_GAP_NO_CODE : BT_GAP_MISMATCH;
	case OUTCOME_BAD_PACKET:
		return BT_GAP_BAD_PACKET;
	case OUTCOME_OVERFLOW:
		return BT_GAP_OVERFLOW;
	case OUTCOME_TOO_LONG:
		return BT_GAP_TOO_LONG;
	default:
		return BT_GAP_MISMATCH;
	}
}

/* Turns a decode error into a gap. Returns false if the segment should go to libipt instead. */
static bool make_gap(struct segment_decoder *decoder, enum outcome outcome)
{
	struct fast_decoder *fast = &decoder->fast;
	struct decoded_segment *out = fast->builder.out;
	const enum bt_reason reason = reason_for(decoder, outcome);
	const uint64_t where = fast->node ? fast->node->last : decoder->missing_code;
	const bool placed =
		reason == BT_GAP_NO_CODE || (reason == BT_GAP_MISMATCH && fast->node && where);

	fast->options.lenient |= reason == BT_GAP_NO_CODE || reason == BT_GAP_TOO_LONG;
	if (!fast->options.lenient)
		return false;
	if (reason == BT_GAP_MISMATCH && decoder->guessing) {
		out->items.count = decoder->before_guess.items;
		out->slices.count = decoder->before_guess.slices;
		out->stamps.count = decoder->before_guess.stamps;
		fast->node = NULL;
	} else {
		add_proven_part(fast);
		builder_gap(&fast->builder, reason, placed ? &where : NULL);
	}
	if (reason == BT_GAP_TOO_LONG)
		fast->builder.packets.at = fast->builder.packets.end;
	if (reason == BT_GAP_NO_CODE)
		decoder->missing_code = where;
	if (reason == BT_GAP_OVERFLOW)
		builder_set_flag(&fast->builder, BT_IN_TRANSACTION, false);
	decoder->trusts_tips =
		reason == BT_GAP_NO_CODE || (decoder->guessing && reason != BT_GAP_OVERFLOW);
	decoder->system_call = NULL;
	decoder->overflowed = reason == BT_GAP_OVERFLOW;
	decoder->lost = true;
	decoder->guessing = false;
	decoder->aborting &= decoder->packet.type == PACKET_FUP && !decoder->overflowed;
	decoder->has_lost_returns = decoder->missing_code || reason == BT_GAP_NO_CODE;
	fast->return_count = 0;
	return true;
}

static enum outcome read_header(struct segment_decoder *decoder)
{
	struct item_builder *builder = &decoder->fast.builder;
	const struct psb_header *header = &builder->segment->header;
	enum outcome outcome = OUTCOME_OK;

	if (header->end == PACKET_OVF) {
		for (struct packet packet;
		     (packet = builder_next_packet(builder)).type != PACKET_OVF;)
			if (packet.type == PACKET_MODE_EXEC)
				note_status(decoder, &packet);
		return OUTCOME_OVERFLOW;
	}
	if (header->end != PACKET_PSBEND)
		return header->end == PACKET_END ? OUTCOME_END : OUTCOME_BAD_PACKET;
	for (struct packet packet; (packet = builder_next_packet(builder)).type != PACKET_PSBEND;)
		if (packet.type != PACKET_PSB && packet.type != PACKET_FUP && outcome == OUTCOME_OK)
			outcome = note_status(decoder, &packet);
	return outcome == OUTCOME_OK && header->enabled ? resume(decoder, header->ip) : outcome;
}

/* Handles packets up to the next event, and leaves the last one that it read in `packet`. */
static enum outcome advance(struct segment_decoder *decoder, struct packet *packet)
{
	struct fast_decoder *fast = &decoder->fast;
	enum outcome outcome;

	if (!fast->node)
		*packet = builder_next_packet(&fast->builder);
	else if ((outcome = fast_follow_branches(fast, packet)) != OUTCOME_OK)
		return outcome;
	if (fast->node)
		return event_while_on(decoder, packet);
	return decoder->lost ? packet_while_lost(decoder, packet)
			     : packet_while_off(decoder, packet);
}

/* The run in progress goes as far as the next PSB says, and is joined to its rest later. */
static enum outcome reach_next_psb(struct segment_decoder *decoder)
{
	struct fast_decoder *fast = &decoder->fast;
	const struct pt_segment *segment = fast->builder.segment;
	enum outcome outcome;
	struct bt_item run;

	decoder->ends_enabled = fast->node || decoder->lost;
	if (!fast->node || !segment->followed) {
		add_proven_part(fast);
		return OUTCOME_OK;
	}
	outcome = segment->next.enabled ? walk_to(fast, segment->next.ip, BT_KIND_END, &run)
					: OUTCOME_MISMATCH;
	if (outcome == OUTCOME_OK)
		outcome = add(fast, run);
	fast->builder.out->ends_open = outcome == OUTCOME_OK;
	return outcome;
}

static struct segment_decoder *decoder_of(struct fast_decoder *fast)
{
	return (struct segment_decoder *)((char *)fast - offsetof(struct segment_decoder, fast));
}

struct fast_decoder *fast_in_lane(struct decode_cache *cache, size_t lane)
{
	if (!cache->lanes[lane])
		cache->lanes[lane] = malloc(sizeof(*cache->lanes[lane]));
	return cache->lanes[lane] ? &cache->lanes[lane]->fast : NULL;
}

void fast_begin(struct fast_decoder *fast, struct decode_cache *cache, const struct pt_trace *trace,
		struct fast_task *task)
{
	struct segment_decoder *decoder = decoder_of(fast);

	task->unusual = BT_REASON_NONE;
	memset(decoder, 0, offsetof(struct segment_decoder, fast.log));
	decoder->task = task;
	decoder->packet.type = PACKET_PAD;
	decoder->fast.cache = cache;
	decoder->fast.options = task->options;
	builder_begin(&decoder->fast.builder, trace, task->segment, task->out);
}

static void release_generation(void *generation)
{
	cache_generation_release(generation);
}

static void finish(struct segment_decoder *decoder, enum outcome outcome)
{
	struct decoded_segment *out = decoder->fast.builder.out;

	out->out_of_memory |= outcome == OUTCOME_NO_MEMORY;
	out->fast = true;
	if (out->packed.count)
		out->payload = (struct segment_payload){
			cache_generation_hold(decoder->fast.cache->generation), release_generation
		};
	builder_finish(&decoder->fast.builder, decoder->ends_enabled);
}

bool fast_continue(struct fast_decoder *fast)
{
	struct segment_decoder *decoder = decoder_of(fast);
	struct packet *packet = &decoder->packet;
	enum outcome outcome = fast->follows_branches ? OUTCOME_OK : read_header(decoder);

	while (outcome != OUTCOME_NO_MEMORY && !fast->builder.out->out_of_memory) {
		if (outcome == OUTCOME_OK) {
			if ((outcome = advance(decoder, packet)) == OUTCOME_WAITS)
				return true;
		} else if (outcome == OUTCOME_END &&
			   (outcome = reach_next_psb(decoder)) == OUTCOME_OK) {
			break;
		} else if (!make_gap(decoder, outcome)) {
			decoder->task->unusual = reason_for(decoder, outcome);
			return false;
		} else {
			/* The packet that showed an error may also say where to resume. */
			outcome = decoder->overflowed ? OUTCOME_OK
						      : packet_while_lost(decoder, packet);
			packet->type = PACKET_PAD;
		}
	}
	finish(decoder, outcome);
	return false;
}
