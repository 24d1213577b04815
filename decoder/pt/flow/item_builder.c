#include "decoder/pt/flow/item_builder.h"

#include "decoder/image/insn.h"

#include <support/util.h>

enum {
	MAX_LOOP_BLOCKS = 64
};

void decoded_clear(struct decoded *decoded)
{
	memo_store_release(decoded->store);
	*decoded = (struct decoded){ .lists_ptwrites = decoded->lists_ptwrites,
				     .items = decoded->items,
				     .slices = decoded->slices,
				     .stamps = decoded->stamps,
				     .brief = decoded->brief };
	decoded->items.count = decoded->slices.count = decoded->stamps.count = 0;
	decoded->brief.count = 0;
}

void flow_begin(struct flow *flow, const struct pt_trace *trace, const struct pt_segment *segment,
		struct decoded *out)
{
	decoded_clear(out);
	*flow = (struct flow){
		.trace = trace,
		.segment = segment,
		.out = out,
		.packets = { segment->begin, segment->end, 0 },
		.clock = { .config = &trace->clock,
			   .reference = segment->reference,
			   .limit = segment->followed ? segment->next.time : BT_NO_TIME },
	};
}

void flow_finish(struct flow *flow, bool enabled)
{
	struct decoded *out = flow->out;

	vec_each(stamp, &out->stamps) {
		const size_t index = decoded_past_ptwrites(out, stamp->item);
		struct bt_item *item = index < out->items.count ? &out->items.items[index] : NULL;

		if (!item || item->type != BT_ITEM_RUN)
			continue;
		item->flags |= BT_HAS_CYCLES;
		item->cycles += stamp->cycles;
		item->cycle_tail = item->insns - MIN(stamp->position, item->insns);
	}
	if (flow->segment->lost_after)
		flow_gap(flow, BT_GAP_LOST_DATA, NULL);
	out->spare_cycles = flow->cycles;
	out->ends_enabled = enabled;
}

void decoded_free(struct decoded *decoded)
{
	decoded_clear(decoded);
	vec_free(&decoded->brief);
	vec_free(&decoded->items);
	vec_free(&decoded->slices);
	vec_free(&decoded->stamps);
}

struct packet flow_next_packet(struct flow *flow)
{
	for (flow->timed = false;;) {
		struct packet packet;

		if (flow->packets.at < flow->packets.end && !*flow->packets.at)
			flow->packets.at = padding_skip(flow->packets.at, flow->packets.end);
		packet = packet_next(&flow->packets);
		if (packet.type == PACKET_CYC)
			flow_add_cycles(flow, packet.value);
		else if (!clock_apply(&flow->clock, &packet))
			return packet;
		flow->timed = packet.type == PACKET_CYC;
	}
}

static struct bt_item *reserve(struct decoded *out, size_t count)
{
	return decoded_reserve(out, &out->items, count) ? out->items.items + out->items.count
							: NULL;
}

struct bt_item *flow_room(struct flow *flow, size_t count)
{
	return flow->out->items.count + count > MAX_SEGMENT_ITEMS ? NULL
								  : reserve(flow->out, count);
}

/* Not bounded by flow_room: its callers add one item for a packet, and a gap must always fit. */
bool flow_add(struct flow *flow, struct bt_item item)
{
	struct bt_item *room = reserve(flow->out, 1);

	if (!room)
		return false;
	*room = item;
	room->time = clock_time(&flow->clock);
	flow->out->items.count++;
	return true;
}

static void begin_slice(struct flow *flow)
{
	struct decoded *out = flow->out;

	if (!vec_push(&out->slices, (struct slice){ .first = out->items.count,
						    .context = flow->context,
						    .brief_first = (uint32_t)out->brief.count }))
		out->out_of_memory = true;
}

static struct context context_now(struct flow *flow, const uint64_t *address)
{
	return trace_context(flow->trace, flow->segment->stream, clock_time(&flow->clock), address);
}

void flow_enter(struct flow *flow, const uint64_t *address)
{
	flow->context = context_now(flow, address);
	begin_slice(flow);
}

bool flow_stays(struct flow *flow, uint64_t address)
{
	const struct context now = context_now(flow, &address), *before = &flow->context;

	return now.thread == before->thread && now.comm == before->comm &&
	       now.space == before->space && now.program == before->program &&
	       now.until == before->until;
}

static struct bt_item pause_at(const struct flow *flow, uint64_t address)
{
	return (struct bt_item){ .to = address,
				 .flags = flow->flags | BT_HAS_TO,
				 .type = BT_ITEM_PAUSE,
				 .kind = BT_KIND_START };
}

bool flow_resume(struct flow *flow, uint64_t address)
{
	struct bt_item pause = pause_at(flow, address);

	flow->context = context_now(flow, &address);
	if (!space_code(flow->context.space, address).left) {
		flow_gap(flow, BT_GAP_NO_CODE, &address);
		return false;
	}
	begin_slice(flow);
	/* The address in PSB+ ends no pause: the cycles so far belong to the next stamp. */
	if (flow->packets.at <= flow->segment->begin + flow->segment->header.size) {
		flow->out->starts_enabled = true;
	} else if (flow->cycles) {
		pause.flags |= BT_HAS_CYCLES;
		pause.cycles = flow->cycles;
		flow->cycles = 0;
	}
	return flow_add(flow, pause);
}

void flow_check_context(struct flow *flow, uint64_t address, bool far)
{
	const struct context before = flow->context;
	struct context now;

	if (!flow_outlives_context(flow))
		return;
	now = context_now(flow, &address);
	if (now.thread != before.thread && !far)
		return;
	flow->context = now;
	if (now.thread != before.thread || now.space != before.space)
		begin_slice(flow);
	if (now.thread != before.thread)
		flow_add(flow, pause_at(flow, address));
}

/*
 * That is an address filter at work, except for a branch to 0: the software
 * recorder writes its fault this way, since perf takes a FUP of 0 for an error.
 */
void flow_note_exit(struct flow *flow, uint64_t address)
{
	if (address || flow->out->out_of_memory)
		return;
	vec_last(&flow->out->items)->flags |= BT_HAS_TO;
	flow_add(flow, flow_run(flow, 0, 0, 0, BT_KIND_INTERRUPT, 0));
}

void flow_check_for_loop(const struct flow *flow, struct bt_item *run)
{
	uint64_t start = run->from;

	for (unsigned blocks = 0; blocks < MAX_LOOP_BLOCKS; blocks++) {
		const struct block block =
			block_scan(flow->context.space, start, UINT64_MAX, run->flags & BT_32BIT);

		if (block.branch.kind != BT_KIND_JUMP && block.branch.kind != BT_KIND_CALL)
			return;
		if (blocks && start <= run->from && run->from <= block.last) {
			run->flags |= BT_UNCOUNTED_LOOP;
			return;
		}
		start = block.branch.target;
	}
}

void flow_ptwrite(struct flow *flow, uint64_t payload, const uint64_t *address, bool alone)
{
	const struct decoded *out = flow->out;

	if (!out->lists_ptwrites)
		return;
	if (alone && (!out->items.count || vec_last(&out->items)->type != BT_ITEM_PTWRITE ||
		      clock_time(&flow->clock) >= flow->context.until))
		flow_enter(flow, address);
	flow_add(flow, (struct bt_item){ .payload = payload,
					 .from = address ? *address : 0,
					 .flags = address ? BT_HAS_FROM : 0,
					 .type = BT_ITEM_PTWRITE });
}

void flow_gap(struct flow *flow, enum bt_reason reason, const uint64_t *address)
{
	if (!flow->context.thread)
		flow->context = context_now(flow, NULL);
	begin_slice(flow);
	flow_add(flow, (struct bt_item){ .from = address ? *address : 0,
					 .flags = address ? BT_HAS_FROM : 0,
					 .type = BT_ITEM_GAP,
					 .reason = (uint8_t)reason });
	flow->cycles = 0;
	flow->out->ends_open = false;
}

void flow_stamp(struct flow *flow, size_t item, uint32_t position)
{
	if (flow->cycles &&
	    !vec_push(&flow->out->stamps, (struct stamp){ item, position, flow->cycles }))
		flow->out->out_of_memory = true;
	flow->cycles = 0;
}
