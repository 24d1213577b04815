#include "decoder/pt/fast/events.h"

enum outcome fast_add_item(struct fast_decoder *fast, struct bt_item item)
{
	return builder_room(&fast->builder, 1) && builder_add(&fast->builder, item)
		       ? OUTCOME_OK
		       : OUTCOME_TOO_LONG;
}

struct bt_item fast_whole_run(const struct fast_decoder *fast)
{
	const struct block_node *node = fast->node;
	const uint64_t shift = fast_shift(fast, node);

	return builder_run(&fast->builder, node->start + shift, node->last + shift, node->insns,
			   node->kind, node->size);
}

struct bt_item fast_part_of_run(const struct fast_decoder *fast, struct block part,
				enum bt_kind kind)
{
	const struct block_node *node = fast->node;
	const uint64_t shift = fast_shift(fast, node);

	return builder_run(&fast->builder, node->start + shift, part.last + shift,
			   node->insns_before + part.insns, kind, 0);
}

/* Adds a run that an event has ended, which also ends the interval of any waiting cycles. */
static enum outcome add_last_run(struct segment_decoder *decoder, struct bt_item run)
{
	struct item_builder *builder = &decoder->fast.builder;

	decoder->guessing = false;
	builder_stamp(builder, builder->out->items.count, run.insns);
	return fast_add_item(&decoder->fast, run);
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
	struct bt_item run = fast_whole_run(fast);

	if (!node_is_direct(node) || loop_detected(detector, node->start))
		return node->kind == BT_KIND_UNKNOWN ? OUTCOME_BAD_CODE : OUTCOME_MISMATCH;
	target = graph_taken(fast->cache, node);
	if (!target || (node_pushes(node) && !push_return(fast, node)))
		return OUTCOME_NO_MEMORY;
	fast->node = target;
	run.to = node->target + fast_shift(fast, node);
	run.flags |= BT_HAS_TO;
	return fast_add_item(fast, run);
}

enum outcome fast_walk_to(struct fast_decoder *fast, uint64_t address, enum bt_kind kind,
			  struct bt_item *run)
{
	enum outcome outcome = OUTCOME_OK;

	for (struct loop_detector detector = { 0 }; outcome == OUTCOME_OK;
	     outcome = pass_direct(fast, &detector)) {
		const struct block_node *node = fast->node;
		const uint64_t end = address - fast_shift(fast, node);

		graph_scan(fast->cache, fast->node);
		if (end >= node_block(node) && end <= node->last) {
			const struct block part = block_scan_cached(
				&fast->cache->insns, code_key_space(node->code), node_block(node),
				end, code_key_is_32bit(node->code));

			*run = fast_part_of_run(fast, part, kind);
			if (part.last == end)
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
	const uint64_t target = node->target + fast_shift(fast, node);

	if (!node_is_direct(node))
		return node->kind != BT_KIND_UNKNOWN;
	return packet->has_ip ? target == packet->value
			      : filters_exclude(&fast->builder.trace->filters,
						code_key_space(fast->code), target);
}

/*
 * With a filter on CR3, a mov to it turns tracing off, and then gives no PIP. Returns true and
 * fills in the run if the current block has such a mov.
 */
static bool leaves_address_space(struct fast_decoder *fast, struct bt_item *run)
{
	const struct block part = graph_find_cr3_write(fast->node, &fast->unbound_pips);

	if (part.insns)
		*run = fast_part_of_run(fast, part, BT_KIND_END);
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
			outcome = add_last_run(decoder, fast_whole_run(fast));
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

enum outcome fast_resume(struct segment_decoder *decoder, uint64_t address)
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

bool fast_has_code_at(const struct segment_decoder *decoder, const struct packet *packet)
{
	return packet->has_ip &&
	       space_code(decoder->fast.builder.context.space, packet->value).left;
}

enum outcome fast_reach_bound_fup(struct segment_decoder *decoder, const struct packet *fup)
{
	struct bt_item so_far;

	if (decoder->fast.node && fup->has_ip)
		return fast_walk_to(&decoder->fast, fup->value, BT_KIND_END, &so_far);
	if (decoder->lost && decoder->trusts_tips && fast_has_code_at(decoder, fup))
		return fast_resume(decoder, fup->value);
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
		outcome = fast_reach_bound_fup(decoder, fup);
	else
		outcome = fup->type == PACKET_END ? OUTCOME_END : OUTCOME_BAD_PACKET;
	if (outcome != OUTCOME_OK)
		builder->packets = before;
	return outcome;
}

enum outcome fast_note_transaction(struct segment_decoder *decoder, uint64_t mode)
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
		if (fast->node->kind == BT_KIND_UNKNOWN &&
		    fast->node->last == node_block(fast->node))
			outcome = OUTCOME_BAD_CODE;
	}
	if (outcome == OUTCOME_OK)
		builder_ptwrite(&fast->builder, packet->value, fup.has_ip ? &fup.value : NULL,
				!fast->node);
	return outcome;
}

enum outcome fast_note_status(struct segment_decoder *decoder, const struct packet *packet)
{
	switch (packet->type) {
	case PACKET_MODE_EXEC:
		decoder->fast.next_is_32bit = packet->value == MODE_EXEC_32;
		return packet->value == MODE_EXEC_32 || packet->value == MODE_EXEC_64
			       ? OUTCOME_OK
			       : OUTCOME_BAD_PACKET;
	case PACKET_MODE_TSX:
		return fast_note_transaction(decoder, packet->value);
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

	return node->kind == BT_KIND_SYSRET &&
	       node->last + fast_shift(&decoder->fast, node) == address && !decoder->aborting &&
	       decoder->fast.builder.trace->errata.skd022 &&
	       graph_insn_is(node, node->last, X86_VM_ENTRY);
}

enum outcome fast_interrupt(struct segment_decoder *decoder, uint64_t address)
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
		if ((outcome = fast_note_status(decoder, &packet)) != OUTCOME_OK)
			return outcome;
	} while (true);
	outcome = fast_walk_to(fast, address, decoder->aborting ? BT_KIND_ABORT : BT_KIND_INTERRUPT,
			       &run);
	if (outcome != OUTCOME_OK) {
		fast->builder.packets = before;
		return outcome;
	}
	if (packet.type == PACKET_TIP_PGD && is_at_vm_entry(decoder, address))
		run = fast_whole_run(fast);
	else
		builder_check_for_loop(&fast->builder, &run);
	fast->node = NULL;
	if (decoder->aborting) {
		run.flags |= BT_ABORTED;
		fast_note_transaction(decoder, 0);
	}
	if (packet.type == PACKET_TIP_PGD)
		return add_last_run(decoder, run);
	run.to = packet.value;
	run.flags |= BT_HAS_TO;
	outcome = add_last_run(decoder, run);
	builder_check_context(&fast->builder, packet.value, true);
	return outcome == OUTCOME_OK ? fast_land(fast, packet.value) : outcome;
}

enum outcome fast_event_while_on(struct segment_decoder *decoder, const struct packet *packet)
{
	if (packet->type == PACKET_TIP_PGD)
		return disable(decoder, packet);
	if (packet->is_bound)
		return fast_reach_bound_fup(decoder, packet);
	if (packet->type == PACKET_FUP && packet->has_ip)
		return fast_interrupt(decoder, packet->value);
	return fast_note_status(decoder, packet);
}
