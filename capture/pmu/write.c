/* Chooses the part of a tracer's history that a caller asks for, and has save.c write it. */
#include <support/util.h>

#include "capture/common/build_id_cache.h"
#include "capture/pmu/latest.h"
#include "capture/pmu/save.h"
#include "capture/pmu/state.h"

enum release_policy {
	KEEP_ALL,
	KEEP_FROM_LAST_PSB,
	KEEP_NOTHING,
};

struct selection {
	size_t limit;         /* in bytes, from the end of each CPU's history */
	uint64_t total_bytes; /* of all CPUs together; 0 for no such bound */
	struct breakpoint_hit *end;
	enum release_policy release;
	bool is_whole; /* a result: `limit` has left nothing out */
};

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
		pmu_events_enable(&tracer->events, true);
	return fits;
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
	if (common)
		latest_trim_start(events, snapshots, common);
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

static bool trim_traces(const struct tracer *tracer, const struct selection *selection,
			struct aux_snapshot *snapshots, struct bt_error *error)
{
	cut_traces(tracer, selection->limit, snapshots);
	for (size_t i = 0;
	     selection->release == KEEP_FROM_LAST_PSB && i < tracer->events.cpus.count; i++)
		aux_snapshot_end_at_psb(&snapshots[i]);
	return (!selection->end ||
		latest_end_at_hit(&tracer->events, snapshots, selection->end, error)) &&
	       (!selection->total_bytes ||
		latest_bound_traces(&tracer->events, snapshots, selection->total_bytes, error));
}

static struct pmu_save save_of(const struct tracer *tracer, const struct selection *selection)
{
	return (struct pmu_save){ &tracer->events, &tracer->sideband,
				  .sample_bytes = selection->limit,
				  .until = selection->end ? selection->end->time : UINT64_MAX,
				  .pid = tracer->options.pid };
}

static bool save_traces(struct tracer *tracer, struct selection *selection, int fd,
			struct bt_error *error)
{
	const size_t count = tracer->events.cpus.count;
	struct aux_snapshot *snapshots = calloc(count, sizeof(*snapshots));
	struct pmu_save save = save_of(tracer, selection);
	bool saved =
		snapshots && copy_traces(tracer, selection->limit, snapshots, &selection->is_whole);

	if (saved) {
		/* Drain after copying, so that the sideband covers all of the copied trace. */
		tracer_drain(tracer);
		save.snapshots = snapshots;
		saved = trim_traces(tracer, selection, snapshots, error) &&
			pmu_save(&save, fd, error);
	} else {
		bt_fail_no_memory(error);
	}
	for (size_t i = 0; snapshots && i < count; i++) {
		if (saved && selection->release != KEEP_ALL)
			ring_aux_release(&tracer->events.cpus.items[i].ring,
					 snapshots[i].position + snapshots[i].end);
		aux_snapshot_free(&snapshots[i]);
	}
	free(snapshots);
	return saved;
}

static bool save_samples(struct tracer *tracer, struct selection *selection, int fd,
			 struct bt_error *error)
{
	struct pmu_save save = save_of(tracer, selection);

	tracer_drain(tracer);
	if (selection->total_bytes)
		save.since =
			latest_samples_since(&tracer->events, selection->total_bytes, save.until);
	if (!pmu_save(&save, fd, error))
		return false;
	vec_each(cpu, &tracer->events.cpus) {
		selection->is_whole &= cpu->log.bytes.count <= selection->limit;
		if (selection->release != KEEP_ALL)
			record_log_free(&cpu->log);
	}
	return true;
}

static bool save(struct tracer *tracer, struct selection *selection, int fd, struct bt_error *error)
{
	selection->is_whole = true;
	return (tracer_has_samples(tracer) ? save_samples : save_traces)(tracer, selection, fd,
									 error);
}

bool tracer_write(struct tracer *tracer, uint64_t tail_bytes, int fd, bool *whole,
		  struct bt_error *error)
{
	struct selection selection = { .limit = tail_bytes ? MAX(tail_bytes, TRACER_MIN_BUFFER)
							   : SIZE_MAX };
	const bool saved = save(tracer, &selection, fd, error);

	*whole = selection.is_whole;
	return saved;
}

bool tracer_write_latest(struct tracer *tracer, uint64_t total_bytes, struct breakpoint_hit *end,
			 int fd, struct bt_error *error)
{
	return save(tracer, &(struct selection){ SIZE_MAX, total_bytes, .end = end }, fd, error);
}

bool tracer_take(struct tracer *tracer, int fd, struct bt_error *error)
{
	const bool is_last = tracer->is_stopped || tracer_has_ended(tracer);
	struct selection selection = { SIZE_MAX,
				       .release = is_last ? KEEP_NOTHING : KEEP_FROM_LAST_PSB };

	if (!save(tracer, &selection, fd, error))
		return false;
	/* The kernel turns off an event that finds the AUX ring full. */
	if (!tracer_has_samples(tracer))
		pmu_events_enable(&tracer->events, true);
	return true;
}

bool tracer_cache_binaries(const struct tracer *tracer, struct bt_error *error)
{
	for (size_t i = 0; i < tracer->sideband.entries.count; i++) {
		const struct pmu_mapping_record *mapping =
			(const void *)record_log_at(&tracer->sideband, i);
		struct file_build_id id;

		if (mapping->header.type != PERF_RECORD_MMAP2 ||
		    !(mapping->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) ||
		    *mapping->name != '/')
			continue;
		id.size = mapping->build_id_size;
		memcpy(id.bytes, mapping->build_id, sizeof(id.bytes));
		if (!build_id_cache_add(mapping->name, &id, error))
			return false;
	}
	return true;
}
