/* Decodes one segment on the fast path, from its PSB+ to the address in the next. */
#include "decoder/pt/fast/recovery.h"

#include "decoder/image/branch_class.h"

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
	    address != call->last + call->size + fast_shift(fast, call) ||
	    fast->next_is_32bit != code_key_is_32bit(call->code) || packets->at == packets->end ||
	    !(is_short_tnt(*packets->at) || is_tip(*packets->at)) ||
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
		return fast_resume(decoder, packet->value);
	return fast_note_status(decoder, packet);
}

static enum outcome read_header(struct segment_decoder *decoder)
{
	struct item_builder *builder = &decoder->fast.builder;
	const struct psb_header *header = &builder->segment->header;
	enum outcome outcome = OUTCOME_OK;

	if (header->end == PACKET_OVF) {
		for (struct packet packet;
		     (packet = builder_next_packet(builder)).size && packet.type != PACKET_OVF;)
			if (packet.type == PACKET_MODE_EXEC)
				fast_note_status(decoder, &packet);
		return OUTCOME_OVERFLOW;
	}
	if (header->end != PACKET_PSBEND)
		return header->end == PACKET_END ? OUTCOME_END : OUTCOME_BAD_PACKET;
	/* The file may have been truncated since the header was first read. */
	for (struct packet packet;
	     (packet = builder_next_packet(builder)).size && packet.type != PACKET_PSBEND;)
		if (packet.type != PACKET_PSB && packet.type != PACKET_FUP && outcome == OUTCOME_OK)
			outcome = fast_note_status(decoder, &packet);
	return outcome == OUTCOME_OK && header->enabled ? fast_resume(decoder, header->ip)
							: outcome;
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
		return fast_event_while_on(decoder, packet);
	return decoder->lost ? fast_packet_while_lost(decoder, packet)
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
		fast_add_proven_part(fast);
		return OUTCOME_OK;
	}
	outcome = segment->next.enabled ? fast_walk_to(fast, segment->next.ip, BT_KIND_END, &run)
					: OUTCOME_MISMATCH;
	if (outcome == OUTCOME_OK)
		outcome = fast_add_item(fast, run);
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
		cache->lanes[lane] = calloc(1, sizeof(*cache->lanes[lane]));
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

/*
 * Starts the segment again if it left a shared text by a direct branch, and returns whether it did.
 */
static bool restarts_unshared(struct segment_decoder *decoder, enum outcome outcome)
{
	struct fast_decoder *fast = &decoder->fast;

	if (outcome != OUTCOME_BAD_CODE || !fast->node->text)
		return false;
	code_key_text(fast->node->code)->is_withdrawn = true;
	cache_forget_targets(fast->cache);
	fast_begin(fast, fast->cache, fast->builder.trace, decoder->task);
	return true;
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
		} else if (restarts_unshared(decoder, outcome)) {
			outcome = read_header(decoder);
		} else if (!fast_make_gap(decoder, outcome)) {
			decoder->task->unusual = fast_reason_for(decoder, outcome);
			return false;
		} else {
			/* The packet that showed an error may also say where to resume. */
			outcome = decoder->overflowed ? OUTCOME_OK
						      : fast_packet_while_lost(decoder, packet);
			packet->type = PACKET_PAD;
		}
	}
	finish(decoder, outcome);
	return false;
}
