#include "capture/pmu/tracer.h"

#include <errno.h>
#include <signal.h>

#include <support/util.h>

#include "capture/pmu/save.h"
#include "capture/pmu/state.h"
#include "capture/pmu/synthesize.h"

enum {
	MAX_LAYOUT_GROWTH = 8 << 20,
	MIN_SWITCH_BYTES = 1 << 20,
};

struct drain {
	struct tracer *tracer;
	struct pmu_cpu *cpu;
};

const char *tracer_name(const struct tracer *tracer)
{
	return pmu_name(tracer->events.source.kind);
}

bool tracer_has_samples(const struct tracer *tracer)
{
	return !pmu_is_pt(tracer->events.source.kind);
}

uint64_t tracer_buffer_bytes(const struct tracer *tracer)
{
	return tracer->options.buffer_bytes;
}

int tracer_descriptor(const struct tracer *tracer)
{
	return tracer->events.poller;
}

static bool reports_loss(const struct perf_event_header *record)
{
	const struct {
		struct perf_event_header header;
		uint64_t offset, size, flags;
	} *aux = (const void *)record;

	return record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES ||
	       (record->type == PERF_RECORD_AUX && aux->flags & PERF_AUX_FLAG_TRUNCATED);
}

static void keep_sideband(const struct drain *drain, const struct perf_event_header *record,
			  const struct pmu_origin *origin)
{
	struct tracer *tracer = drain->tracer;
	const uint32_t type = record->type;

	tracer->has_lost |= reports_loss(record);
	if (type == PERF_RECORD_MMAP2)
		layout_add_mapping(&tracer->layout, record, origin);
	else if (type == PERF_RECORD_COMM || type == PERF_RECORD_FORK)
		journal_add(&tracer->layout, record, origin->time);
	else if (type == PERF_RECORD_SWITCH || type == PERF_RECORD_ITRACE_START ||
		 type == PERF_RECORD_EXIT || reports_loss(record))
		journal_add(&drain->cpu->journal, record, origin->time);
}

/* In the file, all events of one PMU have one id, in place of the kernel's many. */
static void keep(void *context, struct perf_event_header *record)
{
	const struct drain *drain = context;
	const uint64_t id = drain->cpu->event + 1;
	uint64_t time;

	if (record->size < sizeof(*record) + sizeof(struct pmu_origin))
		return;
	if (record->type == PERF_RECORD_SAMPLE) {
		struct pmu_sample_start *sample = (void *)(record + 1);

		sample->id = id;
		time = sample->time;
		journal_add(&drain->cpu->journal, record, time);
	} else {
		struct pmu_origin *origin =
			(struct pmu_origin *)((char *)record + record->size) - 1;

		origin->id = id;
		time = origin->time;
		keep_sideband(drain, record, origin);
	}
	drain->tracer->latest = MAX(drain->tracer->latest, time);
	drain->tracer->records++;
}

/* Records were lost: /proc makes up for mappings, but nothing for switches. */
static void recover(struct tracer *tracer, struct pmu_cpu *cpu)
{
	struct ring_clock clock;

	tracer->has_lost = true;
	layout_describe(&tracer->layout, tracer->options.pid, tracer->latest);
	if (cpu->ring.aux && ring_read_clock(&cpu->ring, &clock))
		cpu->journal.whole_since = ring_clock_time(&clock, __builtin_ia32_rdtsc());
}

/* Starts afresh from /proc, which gives up the history so far. */
static void bound_layout(struct tracer *tracer)
{
	struct journal fresh = { .whole_since = tracer->latest };

	if (tracer->layout.bytes.count <= tracer->described + MAX_LAYOUT_GROWTH)
		return;
	if (!layout_describe(&fresh, tracer->options.pid, 0)) {
		journal_free(&fresh);
		return;
	}
	journal_free(&tracer->layout);
	tracer->layout = fresh;
	tracer->described = fresh.bytes.count;
}

void tracer_drain(struct tracer *tracer)
{
	const size_t limit = tracer_has_samples(tracer)
				     ? tracer->options.buffer_bytes
				     : MAX(tracer->options.buffer_bytes, MIN_SWITCH_BYTES);

	pmu_events_acknowledge(&tracer->events);
	vec_each(cpu, &tracer->events.cpus) {
		if (cpu->ring.control &&
		    !ring_drain(&cpu->ring, keep, &(struct drain){ tracer, cpu }))
			recover(tracer, cpu);
		journal_bound(&cpu->journal, limit);
	}
	bound_layout(tracer);
}

uint64_t tracer_version(struct tracer *tracer)
{
	uint64_t version;

	tracer_drain(tracer);
	/* Above the heads, which can go back. */
	version = tracer->records << 32;
	vec_each(cpu, &tracer->events.cpus)
		version += cpu->ring.aux ? ring_aux_span(&cpu->ring).end : 0;
	return version;
}

bool tracer_has_dropped(const struct tracer *tracer)
{
	bool dropped = tracer->has_lost || tracer->layout.whole_since;

	vec_each(cpu, &tracer->events.cpus)
		dropped |= cpu->journal.whole_since || ring_aux_has_wrapped(&cpu->ring);
	return dropped;
}

bool tracer_has_ended(struct tracer *tracer)
{
	tracer_drain(tracer);
	return tracer->events.hung_up == tracer->events.fds.count ||
	       (kill(tracer->options.pid, 0) != 0 && errno == ESRCH);
}

static void resume(const struct tracer *tracer)
{
	if (!tracer->is_stopped)
		pmu_events_switch(&tracer->events, true);
}

/* Copies at most `limit` bytes from the end of each AUX ring. False if memory is short. */
static bool copy_traces(struct tracer *tracer, size_t limit, struct excerpt *excerpts, bool *whole)
{
	const bool overwrites = tracer->events.shape.overwrites;
	bool fits = true;

	if (overwrites)
		pmu_events_switch(&tracer->events, false);
	for (size_t i = 0; fits && i < tracer->events.cpus.count; i++) {
		const struct ring *ring = &tracer->events.cpus.items[i].ring;
		struct ring_span span = ring_aux_span(ring);

		if (span.end - span.begin >= limit && limit < ring->shape.aux_size) {
			span.begin = span.end - limit;
			*whole = false;
		}
		fits = excerpt_copy(&excerpts[i], ring, span);
	}
	if (overwrites)
		resume(tracer);
	return fits;
}

static bool is_idle_since(const struct journal *switches, uint64_t time)
{
	const size_t count = switches->entries.count;

	return count && switches->entries.items[count - 1].time < time &&
	       !journal_is_arrival(switches, count - 1);
}

/*
 * A trace is of use only since its sideband is whole. And a thread moves between CPUs, so what
 * one tail has from before the start of another would show gaps that the whole history lacks.
 * Returns the time from which the limit has left nothing out.
 */
static uint64_t cut_traces(const struct tracer *tracer, size_t limit, struct excerpt *excerpts)
{
	const struct pmu_events *events = &tracer->events;
	uint64_t common = 0;

	for (size_t i = 0; i < events->cpus.count; i++) {
		excerpt_begin_after(&excerpts[i], MAX(events->cpus.items[i].journal.whole_since,
						      tracer->layout.whole_since));
		if (excerpts[i].end == limit && limit < events->shape.aux_size)
			common = MAX(common, excerpts[i].time);
	}
	for (size_t i = 0; common && i < events->cpus.count; i++) {
		if (is_idle_since(&events->cpus.items[i].journal, common))
			excerpts[i].begin = excerpts[i].end;
		excerpt_begin_before(&excerpts[i], common);
	}
	return common;
}

/* A doubt counts as no. */
static bool tail_reaches(struct tracer *tracer, size_t limit, uint64_t time)
{
	const size_t count = tracer->events.cpus.count;
	struct excerpt *excerpts = calloc(count, sizeof(*excerpts));
	bool whole = true;
	const bool copied = excerpts && copy_traces(tracer, limit, excerpts, &whole);
	const uint64_t start = copied ? cut_traces(tracer, limit, excerpts) : 0;

	for (size_t i = 0; excerpts && i < count; i++)
		excerpt_free(&excerpts[i]);
	free(excerpts);
	return copied && (whole || (start && start < time));
}

uint64_t tracer_tail_since(struct tracer *tracer, uint64_t time)
{
	/* Twice what reaches the time, since a tail's oldest part can have gaps. */
	for (size_t half = TRACER_MIN_BUFFER / 2; time && 2 * half < tracer->events.shape.aux_size;
	     half *= 2)
		if (tail_reaches(tracer, half, time))
			return 2 * half;
	return 0;
}

enum handover {
	KEEP_ALL,
	KEEP_FROM_LAST_PSB,
	KEEP_NOTHING,
};

static bool save_traces(struct tracer *tracer, size_t limit, enum handover handover, int fd,
			bool *whole, struct bt_error *error)
{
	const size_t count = tracer->events.cpus.count;
	struct excerpt *excerpts = calloc(count, sizeof(*excerpts));
	const struct pmu_save save = { &tracer->events, &tracer->layout, excerpts,
				       .pid = tracer->options.pid };
	bool saved = excerpts && copy_traces(tracer, limit, excerpts, whole);

	if (saved) {
		/* After the copy, so that the sideband reaches as far. */
		tracer_drain(tracer);
		cut_traces(tracer, limit, excerpts);
		for (size_t i = 0; handover == KEEP_FROM_LAST_PSB && i < count; i++)
			excerpt_end_at_psb(&excerpts[i]);
		saved = pmu_save(&save, fd, error);
	} else {
		bt_fail_no_memory(error);
	}
	for (size_t i = 0; excerpts && i < count; i++) {
		if (saved && handover != KEEP_ALL)
			ring_aux_release(&tracer->events.cpus.items[i].ring,
					 excerpts[i].place + excerpts[i].end);
		excerpt_free(&excerpts[i]);
	}
	free(excerpts);
	return saved;
}

static bool save_samples(struct tracer *tracer, size_t limit, enum handover handover, int fd,
			 bool *whole, struct bt_error *error)
{
	const struct pmu_save save = { &tracer->events, &tracer->layout, .sample_bytes = limit };

	tracer_drain(tracer);
	if (!pmu_save(&save, fd, error))
		return false;
	vec_each(cpu, &tracer->events.cpus) {
		*whole &= cpu->journal.bytes.count <= limit;
		if (handover != KEEP_ALL)
			journal_free(&cpu->journal);
	}
	return true;
}

static bool save(struct tracer *tracer, size_t limit, enum handover handover, int fd, bool *whole,
		 struct bt_error *error)
{
	*whole = true;
	return (tracer_has_samples(tracer) ? save_samples : save_traces)(tracer, limit, handover,
									 fd, whole, error);
}

bool tracer_write(struct tracer *tracer, uint64_t tail_bytes, int fd, bool *whole,
		  struct bt_error *error)
{
	return save(tracer, tail_bytes ? MAX(tail_bytes, TRACER_MIN_BUFFER) : SIZE_MAX, KEEP_ALL,
		    fd, whole, error);
}

bool tracer_take(struct tracer *tracer, int fd, struct bt_error *error)
{
	const bool is_last = tracer->is_stopped || tracer_has_ended(tracer);
	bool whole;

	if (!save(tracer, SIZE_MAX, is_last ? KEEP_NOTHING : KEEP_FROM_LAST_PSB, fd, &whole, error))
		return false;
	/* The kernel turns off an event that finds the AUX ring full. */
	if (!tracer_has_samples(tracer))
		resume(tracer);
	return true;
}

void tracer_stop(struct tracer *tracer)
{
	tracer->is_stopped = true;
	pmu_events_switch(&tracer->events, false);
	tracer_drain(tracer);
}

void tracer_free(struct tracer *tracer)
{
	if (!tracer)
		return;
	pmu_events_close(&tracer->events);
	journal_free(&tracer->layout);
	free(tracer);
}
