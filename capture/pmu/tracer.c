#include "capture/pmu/tracer.h"

#include <errno.h>
#include <signal.h>

#include <support/util.h>

#include "capture/pmu/save.h"
#include "capture/pmu/state.h"
#include "capture/pmu/synthesize.h"

enum {
	MAX_SIDEBAND_GROWTH = 8 << 20,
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
			  const struct pmu_sample_id *sample_id)
{
	struct tracer *tracer = drain->tracer;
	const uint32_t type = record->type;

	tracer->has_lost |= reports_loss(record);
	if (type == PERF_RECORD_MMAP2)
		synthesize_build_id(&tracer->sideband, record, sample_id);
	else if (type == PERF_RECORD_COMM || type == PERF_RECORD_FORK)
		record_log_add(&tracer->sideband, record, sample_id->time);
	else if (type == PERF_RECORD_SWITCH || type == PERF_RECORD_ITRACE_START ||
		 type == PERF_RECORD_EXIT || reports_loss(record))
		record_log_add(&drain->cpu->log, record, sample_id->time);
}

/*
 * Stores a record from the kernel. The kernel has an id for each open event, but the file has one
 * for each PMU, so the id is replaced.
 */
static void keep(void *context, struct perf_event_header *record)
{
	const struct drain *drain = context;
	const uint64_t id = drain->cpu->event + 1;
	uint64_t time;

	if (record->size < sizeof(*record) + sizeof(struct pmu_sample_id))
		return;
	if (record->type == PERF_RECORD_SAMPLE) {
		struct pmu_sample_start *sample = (void *)(record + 1);

		sample->id = id;
		time = sample->time;
		record_log_add(&drain->cpu->log, record, time);
	} else {
		struct pmu_sample_id *sample_id =
			(struct pmu_sample_id *)((char *)record + record->size) - 1;

		sample_id->id = id;
		time = sample_id->time;
		keep_sideband(drain, record, sample_id);
	}
	drain->tracer->latest = MAX(drain->tracer->latest, time);
	drain->tracer->records++;
}

/*
 * Handles lost records. Mappings can be read again from /proc, but context switches cannot, so the
 * PT up to now has no known thread and is dropped.
 */
static void recover(struct tracer *tracer, struct pmu_cpu *cpu)
{
	struct ring_clock clock;

	tracer->has_lost = true;
	synthesize_process(&tracer->sideband, tracer->options.pid, tracer->latest);
	if (cpu->ring.aux && ring_read_clock(&cpu->ring, &clock))
		cpu->log.complete_since = ring_clock_time(&clock, __builtin_ia32_rdtsc());
}

/*
 * Replaces sideband that has grown too large by what /proc shows, which drops the history so far.
 */
static void trim_sideband(struct tracer *tracer)
{
	struct record_log fresh = { .complete_since = tracer->latest };

	if (tracer->sideband.bytes.count <= tracer->synthesized_bytes + MAX_SIDEBAND_GROWTH)
		return;
	if (!synthesize_process(&fresh, tracer->options.pid, 0)) {
		record_log_free(&fresh);
		return;
	}
	record_log_free(&tracer->sideband);
	tracer->sideband = fresh;
	tracer->synthesized_bytes = fresh.bytes.count;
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
		record_log_trim(&cpu->log, limit);
	}
	trim_sideband(tracer);
}

uint64_t tracer_version(struct tracer *tracer)
{
	uint64_t version;

	tracer_drain(tracer);
	/* The count goes in the high bits, because the AUX heads wrap around. */
	version = tracer->records << 32;
	vec_each(cpu, &tracer->events.cpus)
		version += cpu->ring.aux ? ring_aux_span(&cpu->ring).end : 0;
	return version;
}

bool tracer_has_dropped(const struct tracer *tracer)
{
	bool dropped = tracer->has_lost || tracer->sideband.complete_since;

	vec_each(cpu, &tracer->events.cpus)
		dropped |= cpu->log.complete_since || ring_aux_has_wrapped(&cpu->ring);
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
		pmu_events_enable(&tracer->events, true);
}

/*
 * Copies at most `limit` bytes from the end of each AUX ring. Returns false on allocation failure.
 */
static bool copy_traces(struct tracer *tracer, size_t limit, struct aux_snapshot *snapshots,
			bool *whole)
{
	const bool overwrites = tracer->events.shape.overwrites;
	bool fits = true;

	if (overwrites)
		pmu_events_enable(&tracer->events, false);
	for (size_t i = 0; fits && i < tracer->events.cpus.count; i++) {
		const struct ring *ring = &tracer->events.cpus.items[i].ring;
		struct ring_span span = ring_aux_span(ring);

		if (span.end - span.begin >= limit && limit < ring->shape.aux_size) {
			span.begin = span.end - limit;
			*whole = false;
		}
		fits = aux_snapshot_copy(&snapshots[i], ring, span);
	}
	if (overwrites)
		resume(tracer);
	return fits;
}

static bool is_idle_since(const struct record_log *switches, uint64_t time)
{
	const size_t count = switches->entries.count;

	return count && switches->entries.items[count - 1].time < time &&
	       !record_log_is_switch_in(switches, count - 1);
}

/*
 * Trims the start of each CPU's trace to where its sideband is complete. If `limit` cut some CPU's
 * trace short, the others are trimmed to the same time: threads move between CPUs, so older trace
 * would show gaps that the whole history does not have. Returns that time, or 0.
 */
static uint64_t cut_traces(const struct tracer *tracer, size_t limit,
			   struct aux_snapshot *snapshots)
{
	const struct pmu_events *events = &tracer->events;
	uint64_t common = 0;

	for (size_t i = 0; i < events->cpus.count; i++) {
		aux_snapshot_begin_after(&snapshots[i],
					 MAX(events->cpus.items[i].log.complete_since,
					     tracer->sideband.complete_since));
		if (snapshots[i].end == limit && limit < events->shape.aux_size)
			common = MAX(common, snapshots[i].time);
	}
	for (size_t i = 0; common && i < events->cpus.count; i++) {
		if (is_idle_since(&events->cpus.items[i].log, common))
			snapshots[i].begin = snapshots[i].end;
		aux_snapshot_begin_before(&snapshots[i], common);
	}
	return common;
}

/* Returns true if a tail of `limit` bytes is known to begin before `time`. */
static bool tail_reaches(struct tracer *tracer, size_t limit, uint64_t time)
{
	const size_t count = tracer->events.cpus.count;
	struct aux_snapshot *snapshots = calloc(count, sizeof(*snapshots));
	bool whole = true;
	const bool copied = snapshots && copy_traces(tracer, limit, snapshots, &whole);
	const uint64_t start = copied ? cut_traces(tracer, limit, snapshots) : 0;

	for (size_t i = 0; snapshots && i < count; i++)
		aux_snapshot_free(&snapshots[i]);
	free(snapshots);
	return copied && (whole || (start && start < time));
}

uint64_t tracer_tail_since(struct tracer *tracer, uint64_t time)
{
	/* Take twice the size that reaches the time, since the oldest part can have gaps. */
	for (size_t half = TRACER_MIN_BUFFER / 2; time && 2 * half < tracer->events.shape.aux_size;
	     half *= 2)
		if (tail_reaches(tracer, half, time))
			return 2 * half;
	return 0;
}

enum release_policy {
	KEEP_ALL,
	KEEP_FROM_LAST_PSB,
	KEEP_NOTHING,
};

static bool save_traces(struct tracer *tracer, size_t limit, enum release_policy release_policy,
			int fd, bool *whole, struct bt_error *error)
{
	const size_t count = tracer->events.cpus.count;
	struct aux_snapshot *snapshots = calloc(count, sizeof(*snapshots));
	const struct pmu_save save = { &tracer->events, &tracer->sideband, snapshots,
				       .pid = tracer->options.pid };
	bool saved = snapshots && copy_traces(tracer, limit, snapshots, whole);

	if (saved) {
		/* Drain after copying, so that the sideband covers all of the copied trace. */
		tracer_drain(tracer);
		cut_traces(tracer, limit, snapshots);
		for (size_t i = 0; release_policy == KEEP_FROM_LAST_PSB && i < count; i++)
			aux_snapshot_end_at_psb(&snapshots[i]);
		saved = pmu_save(&save, fd, error);
	} else {
		bt_fail_no_memory(error);
	}
	for (size_t i = 0; snapshots && i < count; i++) {
		if (saved && release_policy != KEEP_ALL)
			ring_aux_release(&tracer->events.cpus.items[i].ring,
					 snapshots[i].position + snapshots[i].end);
		aux_snapshot_free(&snapshots[i]);
	}
	free(snapshots);
	return saved;
}

static bool save_samples(struct tracer *tracer, size_t limit, enum release_policy release_policy,
			 int fd, bool *whole, struct bt_error *error)
{
	const struct pmu_save save = { &tracer->events, &tracer->sideband, .sample_bytes = limit };

	tracer_drain(tracer);
	if (!pmu_save(&save, fd, error))
		return false;
	vec_each(cpu, &tracer->events.cpus) {
		*whole &= cpu->log.bytes.count <= limit;
		if (release_policy != KEEP_ALL)
			record_log_free(&cpu->log);
	}
	return true;
}

static bool save(struct tracer *tracer, size_t limit, enum release_policy release_policy, int fd,
		 bool *whole, struct bt_error *error)
{
	*whole = true;
	return (tracer_has_samples(tracer) ? save_samples : save_traces)(
		tracer, limit, release_policy, fd, whole, error);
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
	pmu_events_enable(&tracer->events, false);
	tracer_drain(tracer);
}

void tracer_free(struct tracer *tracer)
{
	if (!tracer)
		return;
	pmu_events_close(&tracer->events);
	record_log_free(&tracer->sideband);
	free(tracer);
}
