/* The single pass over a perf.data's records that is made when it is opened. */
#include "decoder/lbr/stack.h"
#include "decoder/recording/feed_format.h"
#include "decoder/recording/recording.h"
#include "decoder/sideband/sideband.h"

#include <support/util.h>

#include <inttypes.h>
#include <time.h>

enum {
	MIN_CONSTANT_CYCLE_ENTRIES = 1024
};

struct scan {
	struct bt_recording *recording;
	const struct perf_header *header;
	struct bt_event *events;
	bool has_times;
	struct sideband sideband;
	struct map seen_threads; /* tid to pid + 1 */
	uint64_t flags_seen;     /* the OR of the flags of all branch stack entries */
	uint64_t flags_shared;   /* the AND of those flags */
	uint64_t entries;
};

static void note_flags(struct scan *scan, const struct perf_sample *sample)
{
	for (uint64_t i = 0; i < sample->entry_count; i++) {
		uint64_t words[3];

		memcpy(words, sample->entries + i * sizeof(words), sizeof(words));
		if (!(words[0] | words[1]))
			continue;
		scan->flags_seen |= words[2];
		scan->flags_shared = scan->entries++ ? scan->flags_shared & words[2] : words[2];
	}
}

static bool add_sample(struct scan *scan, const struct perf_event *event,
		       const struct perf_record *record)
{
	struct bt_summary *summary = &scan->recording->summary;
	const uint32_t number = (uint32_t)(event - scan->header->events.items);
	struct perf_sample sample;

	if (!sample_parse(&event->attr, record->body, &sample)) {
		warn(&scan->recording->warnings,
		     "the sample at offset %#" PRIx64 " is damaged, and left out", record->offset);
		return true;
	}
	summary->samples++;
	scan->events[number].samples++;
	if (!trace_add_sample(&scan->recording->trace, &sample,
			      record_event_id(&event->attr, record)))
		return false;
	if (!sample.has_stack && !is_fed_item_event(&event->attr))
		return true;
	scan->events[number].used = true;
	if (sample.has_stack) {
		summary->source = BT_SOURCE_LBR;
		summary->stack_mode = MAX(summary->stack_mode, stack_mode_of(&event->attr));
		note_flags(scan, &sample);
	} else if (summary->source == BT_SOURCE_NONE) {
		summary->source = BT_SOURCE_SAMPLES;
	}
	summary->has_time |= sample.origin.time != BT_NO_TIME;
	return map_put(&scan->seen_threads, (uint32_t)sample.origin.tid, 0,
		       (uint64_t)(uint32_t)sample.origin.pid + 1) &&
	       vec_push(&scan->recording->samples,
			(struct sample_ref){ scan->has_times ? sample.origin.time
							     : scan->recording->summary.samples,
					     record->body.at, summary->samples, number,
					     (uint16_t)record->body.left });
}

static bool add_record(struct scan *scan, const struct perf_record *record)
{
	struct bt_recording *recording = scan->recording;
	const struct perf_event *event;
	struct reader body = record->body;
	struct perf_origin origin;

	if (record->type == PERF_RECORD_LOST)
		read_u64(&body); /* the event's id */
	if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES)
		recording->summary.lost_samples += read_u64(&body);
	if (record->type != PERF_RECORD_SAMPLE && !is_sideband(record))
		return trace_add_record(&recording->trace, scan->header, record,
					&recording->warnings);
	event = header_event_of(scan->header, record);
	if (record->type == PERF_RECORD_SAMPLE) {
		if (event)
			return add_sample(scan, event, record);
		warn(&recording->warnings,
		     "the sample at offset %#" PRIx64 " is of no known event, and left out",
		     record->offset);
		return true;
	}
	origin = record_origin(&(event ? event : scan->header->events.items)->attr, record);
	/*
	 * Without times, a record is ordered before the next sample. The records that perf
	 * synthesizes have time 0 or -1.
	 */
	if (!scan->has_times)
		return sideband_add(&scan->sideband, record, origin,
				    recording->summary.samples + 1);
	return sideband_add(&scan->sideband, record, origin,
			    origin.time == BT_NO_TIME ? 0 : origin.time);
}

static int by_sideband_time(const void *left, const void *right)
{
	const struct sample_ref *a = left, *b = right;

	return a->sideband_time != b->sideband_time ? COMPARE(a->sideband_time, b->sideband_time)
						    : COMPARE(a->order, b->order);
}

static bool name_events(struct scan *scan)
{
	struct arena *arena = &scan->recording->arena;

	scan->events = arena_alloc(arena, scan->header->events.count * sizeof(*scan->events));
	scan->has_times = true;
	for (size_t i = 0; scan->events && i < scan->header->events.count; i++) {
		const struct perf_event *event = &scan->header->events.items[i];
		const struct perf_event_attr *attr = &event->attr;

		scan->events[i].name = event->name ? event->name
						   : arena_printf(arena, "type %u config %#llx",
								  attr->type, attr->config);
		if (!scan->events[i].name)
			return false;
		if (attr->mmap || attr->comm || attr->context_switch ||
		    attr->sample_type & PERF_SAMPLE_BRANCH_STACK || !i)
			scan->has_times &=
				attr->sample_id_all && attr->sample_type & PERF_SAMPLE_TIME;
	}
	return scan->events != NULL;
}

static struct bt_stack_entry entry_with(uint64_t flags)
{
	const uint64_t words[3] = { 0, 0, flags };
	struct bt_stack_entry entry;

	memcpy(&entry, words, sizeof(entry));
	return entry;
}

/*
 * Some hypervisors and converters store a constant cycle count. No real program takes the same time
 * for every run, so such counts are ignored.
 */
static bool has_measured_cycles(const struct scan *scan)
{
	const unsigned cycles = entry_with(scan->flags_seen).cycles;

	if (!cycles || scan->entries < MIN_CONSTANT_CYCLE_ENTRIES ||
	    cycles != entry_with(scan->flags_shared).cycles)
		return cycles;
	warn(&scan->recording->warnings,
	     "every branch stack entry has the cycle count %u, which is no measurement; it is left out",
	     cycles);
	return false;
}

/* Only the software recorder has a TSC that equals perf's clock, one tick to a nanosecond. */
static bool has_recorders_clock(const struct pt_trace *trace)
{
	const struct tsc_conversion *tsc = &trace->clock.tsc;

	return trace->described && !trace->per_cpu && tsc->multiplier == 1 && !tsc->shift &&
	       !tsc->zero;
}

/* Recognizes synthetic samples without BT_PERF_SYNTHETIC_CONFIG2. perf writes more features. */
static bool has_synthesizers_features(const struct perf_header *header)
{
	return header->announced ==
	       (1U << BT_PERF_FEATURE_ARCH | 1U << BT_PERF_FEATURE_CPUDESC |
		1U << BT_PERF_FEATURE_EVENT_DESC | 1U << BT_PERF_FEATURE_BRANCH_STACK);
}

/*
 * Decides whether the recording is from software or synthetic. The CPU description says so, but
 * lies at the end of the file, so a file that was cut short is judged by its header.
 */
static void note_origin(const struct scan *scan)
{
	const struct pt_trace *trace = &scan->recording->trace;
	struct bt_summary *summary = &scan->recording->summary;
	const char *cpu = scan->header->cpu_description;

	if (cpu) {
		summary->software = starts_with(cpu, BT_PERF_SOFTWARE_CPUDESC);
		summary->synthetic = strstr(cpu, BT_PERF_SYNTHETIC_CPUDESC);
	} else if (scan->header->announced >> BT_PERF_FEATURE_CPUDESC & 1 &&
		   has_recorders_clock(trace)) {
		summary->software = !trace->has_cycles;
		summary->synthetic = trace->has_cycles;
	} else {
		summary->synthetic = has_synthesizers_features(scan->header);
	}
	summary->synthetic |= scan->header->events.items->attr.config2 == BT_PERF_SYNTHETIC_CONFIG2;
}

static void summarise(const struct scan *scan)
{
	const struct pt_trace *trace = &scan->recording->trace;
	struct bt_summary *summary = &scan->recording->summary;
	const struct bt_stack_entry seen = entry_with(scan->flags_seen);

	summary->arch = scan->header->arch;
	summary->cpu_name = scan->header->cpu_description;
	note_origin(scan);
	summary->has_cycles = has_measured_cycles(scan);
	summary->has_prediction = seen.predicted || seen.mispredicted;
	summary->has_speculation = seen.speculation;
	summary->has_transactions = seen.in_transaction || seen.aborted;
	summary->many_threads = scan->seen_threads.count > 1;
	summary->events = scan->events;
	summary->event_count = scan->header->events.count;
	/* A trace includes all the branches of its samples' stacks, so it takes precedence. */
	for (size_t i = 0; trace->streams.count && i < summary->event_count; i++)
		scan->events[i].used =
			scan->header->events.items[i].attr.type == trace->pmu_type ||
			scan->header->events.items[i].attr.sample_type & PERF_SAMPLE_AUX;
}

static void apply_sideband(struct scan *scan)
{
	struct bt_recording *recording = scan->recording;
	const struct perf_event_attr *attr = &scan->header->events.items->attr;
	struct sideband *sideband = &scan->sideband;

	sideband->header = scan->header;
	sideband->binaries = recording->binaries;
	sideband->timeline = &recording->timeline;
	sideband->warnings = &recording->warnings;
	sideband->maps_pages = recording->summary.container == BT_CONTAINER_FEED;
	sideband->reports_copies = recording->summary.software || recording->summary.synthetic;
	sideband->jit_clock = (struct jit_clock){
		.is_monotonic = scan->has_times &&
				(recording->summary.software ||
				 (attr->use_clockid && attr->clockid == CLOCK_MONOTONIC)),
		.tsc = scan->has_times && recording->trace.clock.converts &&
				       !recording->summary.software
			       ? &recording->trace.clock.tsc
			       : NULL,
	};
	sideband_apply(sideband);
}

bool recording_scan(struct bt_recording *recording, struct bt_error *error)
{
	struct scan scan = { .recording = recording, .header = &recording->container.header };
	struct record_cursor cursor =
		container_records(&recording->container, &recording->warnings);
	struct perf_record record;
	bool ok = name_events(&scan);

	while (ok && record_next(&cursor, &record))
		ok = add_record(&scan, &record);
	ok = ok && trace_settle(&recording->trace);
	if (ok) {
		summarise(&scan);
		apply_sideband(&scan);
		for (size_t i = 0; scan.seen_threads.slots && i <= scan.seen_threads.mask; i++) {
			const struct map_slot *seen = &scan.seen_threads.slots[i];

			if (seen->value)
				timeline_mention(
					&recording->timeline,
					(struct bt_thread){ .pid = (int32_t)(seen->value - 1),
							    .tid = (int32_t)seen->a });
		}
		vec_sort(&recording->samples, by_sideband_time);
		recording->trace.timeline_has_times = scan.has_times;
	}
	sideband_free(&scan.sideband);
	map_free(&scan.seen_threads);
	return ok || bt_fail_no_memory(error);
}
