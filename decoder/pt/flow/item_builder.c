#include "decoder/pt/flow/item_builder.h"

#include "decoder/image/insn.h"
#include "decoder/pt/packet/calibration.h"
#include "decoder/pt/packet/quick_packets.h"

#include <support/util.h>

enum {
	MAX_LOOP_BLOCKS = 64
};

void decoded_release_payload(struct decoded_segment *decoded)
{
	if (decoded->payload.release)
		decoded->payload.release(decoded->payload.data);
	decoded->payload = (struct segment_payload){ 0 };
}

void decoded_clear(struct decoded_segment *decoded)
{
	decoded_release_payload(decoded);
	*decoded = (struct decoded_segment){ .lists_ptwrites = decoded->lists_ptwrites,
					     .prepared = decoded->prepared,
					     .items = decoded->items,
					     .slices = decoded->slices,
					     .stamps = decoded->stamps,
					     .packed = decoded->packed };
	decoded->items.count = decoded->slices.count = decoded->stamps.count = 0;
	decoded->packed.count = 0;
}

void builder_begin(struct item_builder *builder, const struct pt_trace *trace,
		   const struct pt_segment *segment, struct decoded_segment *out)
{
	decoded_clear(out);
	*builder = (struct item_builder){
		.trace = trace,
		.segment = segment,
		.out = out,
		.packets = trace_packets(trace, segment->begin, segment->end),
		.clock = { .config = &trace->clock,
			   .reference = segment->reference,
			   .limit = segment->followed ? segment->next.time : BT_NO_TIME,
			   .tsc_per_cycle = trace->clock.tsc_per_cycle,
			   .needs_calibration = trace->has_cycles && trace->clock.converts },
	};
}

void builder_finish(struct item_builder *builder, bool enabled)
{
	struct decoded_segment *out = builder->out;

	vec_each(stamp, &out->stamps) {
		const size_t index = decoded_past_markers(out, stamp->item);
		struct bt_item *item = index < out->items.count ? &out->items.items[index] : NULL;

		if (!item || item->type != BT_ITEM_RUN)
			continue;
		item->flags |= BT_HAS_CYCLES;
		item->cycles += stamp->cycles;
		item->cycle_tail = item->insns - MIN(stamp->position, item->insns);
	}
	if (builder->segment->lost_after)
		builder_gap(builder, BT_GAP_LOST_DATA, NULL);
	out->spare_cycles = builder->cycles;
	out->ends_enabled = enabled;
}

void decoded_free(struct decoded_segment *decoded)
{
	decoded_clear(decoded);
	vec_free(&decoded->packed);
	vec_free(&decoded->items);
	vec_free(&decoded->slices);
	vec_free(&decoded->stamps);
}

static void calibrate(struct item_builder *builder)
{
	const struct pt_segment *segment = builder->segment;
	const bool runs_on =
		segment->followed && segment->next.enabled && segment->next.time != BT_NO_TIME;

	clock_calibrate(&builder->clock, builder->packets, runs_on ? &segment->next.tsc : NULL);
}

bool builder_pass_mtcs(struct item_builder *builder)
{
	const uint8_t *at = builder->packets.at;
	bool has_mtc = false;

	while (builder->packets.end - at >= QUICK_PADDING + QUICK_BYTES) {
		unsigned cycles;
		const uint8_t *after_cyc = read_quick_cyc(at = skip_quick_padding(at), &cycles);
		const uint8_t *mtc = after_cyc ? skip_quick_padding(after_cyc) : at;

		if (*mtc != MTC_HEADER || builder->clock.needs_calibration)
			break;
		builder_add_cycles(builder, after_cyc ? cycles : 0);
		clock_apply_mtc(&builder->clock, mtc[1]);
		at = mtc + MTC_SIZE;
		has_mtc = true;
	}
	builder->packets.at = at;
	return has_mtc;
}

struct packet builder_next_packet(struct item_builder *builder)
{
	for (builder->timed = false;;) {
		struct packet packet;

		if (builder->packets.at < builder->packets.end && !*builder->packets.at)
			builder->packets.at =
				padding_skip(builder->packets.at, builder->packets.end);
		packet = packet_next(&builder->packets);
		if (packet.type == PACKET_CYC)
			builder_add_cycles(builder, packet.value);
		else if (!clock_apply(&builder->clock, &packet) && !packet_is_skipped(packet.type))
			return packet;
		else if (unlikely(builder->clock.needs_calibration) &&
			 clock_is_set_by(&builder->clock, &packet))
			calibrate(builder);
		/* A pause has many of these in a row. */
		if (packet.type == PACKET_MTC)
			builder_pass_mtcs(builder);
		builder->timed = packet.type == PACKET_CYC;
	}
}

static struct bt_item *reserve(struct decoded_segment *out, size_t count)
{
	return decoded_reserve(out, &out->items, count) ? out->items.items + out->items.count
							: NULL;
}

struct bt_item *builder_room(struct item_builder *builder, size_t count)
{
	return builder->out->items.count + count > MAX_SEGMENT_ITEMS ? NULL
								     : reserve(builder->out, count);
}

/* The item limit does not apply here: callers add one item a packet, and a gap must always fit. */
bool builder_add(struct item_builder *builder, struct bt_item item)
{
	struct bt_item *room = reserve(builder->out, 1);

	if (!room)
		return false;
	*room = item;
	room->time = clock_time(&builder->clock);
	builder->out->items.count++;
	return true;
}

static void begin_slice(struct item_builder *builder)
{
	struct decoded_segment *out = builder->out;

	if (!vec_push(&out->slices, (struct slice){ .first = out->items.count,
						    .context = builder->context,
						    .packed_first = (uint32_t)out->packed.count }))
		out->out_of_memory = true;
}

static struct context context_now(struct item_builder *builder, const uint64_t *address)
{
	return trace_context(builder->trace, builder->segment->stream, clock_time(&builder->clock),
			     address);
}

void builder_enter(struct item_builder *builder, const uint64_t *address)
{
	builder->context = context_now(builder, address);
	begin_slice(builder);
}

bool builder_context_is_unchanged(struct item_builder *builder, uint64_t address)
{
	const struct context now = context_now(builder, &address), *before = &builder->context;

	return now.thread == before->thread && now.comm == before->comm &&
	       now.space == before->space && now.program == before->program &&
	       now.until == before->until;
}

static struct bt_item pause_at(const struct item_builder *builder, uint64_t address)
{
	return (struct bt_item){ .to = address,
				 .flags = builder->flags | BT_HAS_TO,
				 .type = BT_ITEM_PAUSE,
				 .kind = BT_KIND_START };
}

bool builder_resume(struct item_builder *builder, uint64_t address)
{
	struct bt_item pause = pause_at(builder, address);

	builder->context = context_now(builder, &address);
	if (!space_code(builder->context.space, address).left) {
		builder_gap(builder, BT_GAP_NO_CODE, &address);
		return false;
	}
	begin_slice(builder);
	/* The address in PSB+ ends no pause: the cycles so far belong to the next stamp. */
	if (builder->packets.at <= builder->segment->begin + builder->segment->header.size) {
		builder->out->starts_enabled = true;
	} else if (builder->cycles) {
		pause.flags |= BT_HAS_CYCLES;
		pause.cycles = builder->cycles;
		builder->cycles = 0;
	}
	return builder_add(builder, pause);
}

void builder_check_context(struct item_builder *builder, uint64_t address, bool far)
{
	const struct context before = builder->context;
	struct context now;

	if (!builder_context_expired(builder))
		return;
	now = context_now(builder, &address);
	if (now.thread != before.thread && !far)
		return;
	builder->context = now;
	if (now.thread != before.thread || now.space != before.space ||
	    now.program != before.program)
		begin_slice(builder);
	if (now.thread != before.thread)
		builder_add(builder, pause_at(builder, address));
}

/*
 * A TIP.PGD with an address normally comes from an address filter. A branch to 0 is the exception:
 * the software recorder writes that fault this way, since perf takes a FUP of 0 for an error.
 */
void builder_note_exit(struct item_builder *builder, uint64_t address)
{
	if (address || builder->out->out_of_memory)
		return;
	vec_last(&builder->out->items)->flags |= BT_HAS_TO;
	builder_add(builder, builder_run(builder, 0, 0, 0, BT_KIND_INTERRUPT, 0));
}

void builder_check_for_loop(const struct item_builder *builder, struct bt_item *run)
{
	uint64_t start = run->from;

	for (unsigned blocks = 0; blocks < MAX_LOOP_BLOCKS; blocks++) {
		const struct block block = block_scan(builder->context.space, start, UINT64_MAX,
						      run->flags & BT_32BIT);

		if (block.branch.kind != BT_KIND_JUMP && block.branch.kind != BT_KIND_CALL)
			return;
		if (blocks && start <= run->from && run->from <= block.last) {
			run->flags |= BT_UNCOUNTED_LOOP;
			return;
		}
		start = block.branch.target;
	}
}

void builder_ptwrite(struct item_builder *builder, uint64_t payload, const uint64_t *address,
		     bool alone)
{
	const struct decoded_segment *out = builder->out;

	if (!out->lists_ptwrites)
		return;
	if (alone && (!out->items.count || vec_last(&out->items)->type != BT_ITEM_PTWRITE ||
		      clock_time(&builder->clock) >= builder->context.until))
		builder_enter(builder, address);
	builder_add(builder, (struct bt_item){ .payload = payload,
					       .from = address ? *address : 0,
					       .flags = address ? BT_HAS_FROM : 0,
					       .type = BT_ITEM_PTWRITE });
}

void builder_gap(struct item_builder *builder, enum bt_reason reason, const uint64_t *address)
{
	if (!builder->context.thread)
		builder->context = context_now(builder, NULL);
	begin_slice(builder);
	builder_add(builder, (struct bt_item){ .from = address ? *address : 0,
					       .flags = address ? BT_HAS_FROM : 0,
					       .type = BT_ITEM_GAP,
					       .reason = (uint8_t)reason });
	builder->cycles = 0;
	builder->out->ends_open = false;
}

void builder_stamp(struct item_builder *builder, size_t item, uint32_t position)
{
	if (builder->cycles && !vec_push(&builder->out->stamps,
					 (struct cycle_stamp){ item, position, builder->cycles }))
		builder->out->out_of_memory = true;
	builder->cycles = 0;
}
