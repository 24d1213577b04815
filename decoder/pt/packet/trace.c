#include "decoder/pt/packet/trace.h"

#include "decoder/pt/packet/calibration.h"
#include "decoder/pt/packet/errata.h"

#include <support/util.h>

enum {
	CONFIG_PASS_THROUGH = 1 << 0, /* without it, the kernel turns branch tracing on by itself */
	CONFIG_BRANCH = 1 << 13,
	MAX_PADDING = 7,          /* perf pads each payload to 8 bytes */
	CYC_PROBE_SIZE = 1 << 16, /* if CYC is enabled, one appears well within this many bytes */
};

static void describe(struct pt_trace *trace, const struct perf_header *header, struct reader body)
{
	uint64_t info[BT_PERF_PT_INFO_COUNT], config = 0, mtc_bits;

	for (size_t i = 0; i < ARRAY_SIZE(info); i++)
		info[i] = read_u64(&body);
	if (info[BT_PERF_PT_FILTER_STR_LEN])
		trace->filters = filters_parse(read_string(&body));
	trace->described = true;
	trace->pmu_type = (uint32_t)info[BT_PERF_PT_PMU_TYPE];
	vec_each(event, &header->events)
		if (event->attr.type == trace->pmu_type)
			config |= event->attr.config;
	mtc_bits = info[BT_PERF_PT_MTC_FREQ_BITS];
	trace->lacks_branches = config & CONFIG_PASS_THROUGH && !(config & CONFIG_BRANCH);
	trace->per_cpu = info[BT_PERF_PT_PER_CPU_MMAPS];
	trace->snapshot = info[BT_PERF_PT_SNAPSHOT_MODE];
	trace->has_cycles = config & info[BT_PERF_PT_CYC_BIT];
	trace->clock = (struct clock_config){
		.converts =
			info[BT_PERF_PT_CAP_USER_TIME_ZERO] && config & info[BT_PERF_PT_TSC_BIT],
		.tsc = { info[BT_PERF_PT_TIME_ZERO], (uint32_t)info[BT_PERF_PT_TIME_MULT],
			 info[BT_PERF_PT_TIME_SHIFT] & 63 },
		.mtc_shift =
			(uint8_t)(mtc_bits ? (config & mtc_bits) >> __builtin_ctzll(mtc_bits) & 15
					   : 0),
		.nominal_ratio = (uint8_t)info[BT_PERF_PT_MAX_NONTURBO_RATIO],
		.tsc_per_ctc = { (uint32_t)info[BT_PERF_PT_TSC_CTC_N],
				 (uint32_t)info[BT_PERF_PT_TSC_CTC_D] },
	};
}

static bool add_extent(struct pt_trace *trace, uint32_t index, struct pt_stream owner,
		       struct pt_extent extent)
{
	/* A per-thread buffer can pass to another thread. */
	const uint64_t tid = owner.cpu == BT_NO_ID ? (uint32_t)owner.tid : 0;
	uint64_t number = map_get(&trace->stream_by_index, index, tid);

	if (!number) {
		number = trace->streams.count + 1;
		if (!vec_push(&trace->streams, owner) ||
		    !map_put(&trace->stream_by_index, index, tid, number))
			return false;
	}
	trace->bytes += extent.size;
	return vec_push(&trace->streams.items[number - 1].extents, extent);
}

bool trace_add_sample(struct pt_trace *trace, const struct perf_sample *sample, uint64_t event_id)
{
	const struct tsc_conversion *clock = &trace->clock.tsc;
	const uint64_t known = map_get(&trace->cpu_by_id, event_id, 0);
	const int32_t cpu = !trace->per_cpu ? BT_NO_ID
			    : known         ? (int32_t)(known - 1)
					    : sample->origin.cpu;
	struct pt_extent extent = { .data = sample->aux.at, .size = sample->aux.left };

	if (!trace->described || !extent.size)
		return true;
	if (clock->multiplier && sample->origin.time != BT_NO_TIME)
		extent.reference = (sample->origin.time - clock->zero) / clock->multiplier
				   << clock->shift;
	trace->snapshot = true;
	return add_extent(trace, (uint32_t)cpu,
			  (struct pt_stream){ .cpu = cpu, .tid = sample->origin.tid }, extent);
}

static bool add_ids(struct pt_trace *trace, struct reader body)
{
	for (uint64_t count = read_u64(&body); count && !body.failed; count--) {
		const uint64_t id = read_u64(&body), cpu = (read_u64(&body), read_u64(&body));

		read_u64(&body); /* the thread */
		if (cpu < INT32_MAX && !map_put(&trace->cpu_by_id, id, 0, cpu + 1))
			return false;
	}
	return true;
}

bool trace_add_record(struct pt_trace *trace, const struct perf_header *header,
		      const struct perf_record *record, struct warnings *warnings)
{
	struct reader body = record->body;

	if (record->type == BT_PERF_RECORD_AUXTRACE_INFO) {
		if ((uint32_t)read_u64(&body) == BT_PERF_AUXTRACE_INTEL_PT)
			describe(trace, header, body);
		else
			warn(warnings, "its hardware trace is not Intel PT, and is left out");
	} else if (record->type == BT_PERF_RECORD_AUXTRACE && trace->described) {
		struct bt_perf_auxtrace aux;

		if (body.left < sizeof(aux) || !record->payload.left)
			return true;
		memcpy(&aux, body.at, sizeof(aux));
		return add_extent(
			trace, aux.idx,
			(struct pt_stream){ .cpu = (int32_t)aux.cpu, .tid = (int32_t)aux.tid },
			(struct pt_extent){ record->payload.at, record->payload.left, aux.offset,
					    aux.reference, record->payload.left < aux.size });
	} else if (record->type == BT_PERF_RECORD_ID_INDEX) {
		return add_ids(trace, body);
	} else if (record->type == PERF_RECORD_AUX) {
		const struct perf_event *event = header_event_of(header, record);
		const uint64_t offset = read_u64(&body), size = read_u64(&body);

		if (event && read_u64(&body) & PERF_AUX_FLAG_TRUNCATED)
			return vec_push(&trace->losses,
					(struct pt_loss){ record_origin(&event->attr, record),
							  offset + size });
	}
	return true;
}

/*
 * Two snapshots overlap if the ring buffer did not wrap between them. Removes the shared bytes from
 * the earlier one, and returns whether there were any.
 */
static bool trim_overlap(struct pt_extent *earlier, const struct pt_extent *later)
{
	const uint8_t *end = earlier->data + earlier->size, *later_end = later->data + later->size;
	const uint8_t *first = psb_find(later->data, later_end);

	for (const uint8_t *psb = earlier->data; first && (psb = psb_find(psb, end));
	     psb += PSB_SIZE) {
		const size_t shared = (size_t)(end - psb) - MAX_PADDING;
		const size_t lead = (size_t)(first - later->data);

		if (shared > PSB_SIZE && shared <= (size_t)(later_end - first) &&
		    !memcmp(psb, first, shared)) {
			earlier->size = (size_t)(psb - earlier->data) -
					MIN(lead, (size_t)(psb - earlier->data));
			return true;
		}
	}
	return false;
}

static void join(const struct pt_trace *trace, struct pt_extent *earlier,
		 const struct pt_extent *later)
{
	const uint64_t padding = earlier->offset + earlier->size - later->offset;

	if (trace->snapshot)
		earlier->lost_after |= !trim_overlap(earlier, later);
	else if (padding <= MAX_PADDING && padding < earlier->size)
		earlier->size -= padding;
	else
		earlier->lost_after |= later->offset > earlier->offset + earlier->size;
}

/* Splits an extent in two after `kept` bytes. Invalidates pointers to extents. */
static bool split(struct pt_stream *stream, size_t index, size_t kept)
{
	struct pt_extent *extent;

	if (!vec_reserve(&stream->extents, 1))
		return false;
	extent = &stream->extents.items[index];
	memmove(extent + 1, extent, (stream->extents.count++ - index) * sizeof(*extent));
	extent->size = kept;
	extent->lost_after = false;
	extent[1].data += kept;
	extent[1].size -= kept;
	extent[1].offset += kept;
	return true;
}

/* The PSB search works within one extent, so a PSB that straddles two gets its own extent. */
static bool isolate_split_psb(struct pt_stream *stream, size_t index)
{
	static const uint8_t whole[PSB_SIZE] = { 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82,
						 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82 };
	struct pt_extent *earlier = &stream->extents.items[index], *later = earlier + 1;
	const size_t before = MIN(earlier->size, PSB_SIZE - 1),
		     after = MIN(later->size, PSB_SIZE + 1);
	uint8_t seam[2 * PSB_SIZE];
	const uint8_t *psb;
	size_t head;

	memcpy(mempcpy(seam, earlier->data + earlier->size - before, before), later->data, after);
	psb = earlier->lost_after ? NULL : psb_find(seam, seam + before + after);
	if (!psb || psb >= seam + before)
		return true;
	head = (size_t)(seam + before - psb);
	later->data += PSB_SIZE - head;
	later->size -= PSB_SIZE - head;
	later->offset += PSB_SIZE - head;
	if (!split(stream, index, earlier->size - head))
		return false;
	stream->extents.items[index + 1].data = whole;
	stream->extents.items[index + 1].size = PSB_SIZE;
	return true;
}

/* The kernel stopped tracing at this offset, because the buffer was full. */
static bool mark_loss(struct pt_stream *stream, uint64_t offset)
{
	const size_t rank = vec_rank(&stream->extents, offset, offset - 1);
	const uint64_t kept = rank ? offset - stream->extents.items[rank - 1].offset : 0;

	if (!rank)
		return true;
	if (kept < stream->extents.items[rank - 1].size && !split(stream, rank - 1, kept))
		return false;
	stream->extents.items[rank - 1].lost_after = true;
	return true;
}

bool trace_settle(struct pt_trace *trace)
{
	vec_each(stream, &trace->streams) {
		for (size_t i = 1; i < stream->extents.count; i++)
			join(trace, &stream->extents.items[i - 1], &stream->extents.items[i]);
		vec_each(loss, &trace->losses) {
			const bool here = stream->cpu == BT_NO_ID ? loss->origin.tid == stream->tid
								  : loss->origin.cpu == stream->cpu;

			if (here && !trace->snapshot && !mark_loss(stream, loss->offset))
				return false;
		}
		for (size_t i = 0; i + 1 < stream->extents.count; i++)
			if (!isolate_split_psb(stream, i))
				return false;
	}
	return true;
}

bool trace_set_raw(struct pt_trace *trace, struct reader packets)
{
	return add_extent(trace, 0, (struct pt_stream){ .cpu = BT_NO_ID, .tid = BT_NO_ID },
			  (struct pt_extent){ .data = packets.at, .size = packets.left });
}

/* Returns the first packets of a stream, from its first PSB. */
static struct packet_stream first_packets(const struct pt_trace *trace,
					  const struct pt_stream *stream)
{
	vec_each(extent, &stream->extents) {
		const uint8_t *end = extent->data + extent->size,
			      *psb = psb_find(extent->data, end);

		if (psb)
			return trace_packets(trace, psb, psb + MIN(end - psb, CYC_PROBE_SIZE));
	}
	return trace_packets(trace, NULL, NULL);
}

/*
 * Bare packets do not say whether they have cycles, and a trace without CBR not how long one takes.
 */
static void probe_cycles(struct pt_trace *trace)
{
	struct packet_stream packets;

	if (!trace->streams.count ||
	    (trace->described && !(trace->has_cycles && trace->clock.converts)))
		return;
	packets = first_packets(trace, trace->streams.items);
	if (trace->described)
		trace->clock.tsc_per_cycle = first_tsc_per_cycle(&trace->clock, packets);
	for (struct packet packet; !trace->has_cycles && (packet = packet_next(&packets)).size;)
		trace->has_cycles = packet.type == PACKET_CYC;
}

void trace_set_cpu(struct pt_trace *trace, struct bt_cpu_model model)
{
	trace->cpu = (struct pt_cpu){ model.family ? pcv_intel : pcv_unknown, model.family,
				      model.model, model.stepping };
	trace->errata = errata_of(&trace->cpu);
	probe_cycles(trace);
}

void trace_free(struct pt_trace *trace)
{
	vec_each(stream, &trace->streams)
		vec_free(&stream->extents);
	vec_free(&trace->streams);
	vec_free(&trace->losses);
	map_free(&trace->stream_by_index);
	map_free(&trace->cpu_by_id);
}

struct context trace_context(const struct pt_trace *trace, const struct pt_stream *stream,
			     uint64_t time, const uint64_t *address)
{
	const uint64_t sideband_time = trace->timeline_has_times ? time : LAST_SIDEBAND_TIME;
	uint64_t switched;
	const int32_t tid = timeline_tid_on(trace->timeline, stream->cpu, sideband_time,
					    stream->tid, &switched);
	struct context context = timeline_context(trace->timeline, tid, sideband_time, address);

	context.until = MIN(context.until, switched);
	return context;
}
