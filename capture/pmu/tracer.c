#include "capture/pmu/tracer.h"

#include <errno.h>
#include <signal.h>

#include <support/map.h>
#include <support/util.h>

#include "capture/pmu/state.h"
#include "capture/pmu/synthesize.h"

enum {
	MAX_SIDEBAND_GROWTH = 8 << 20,
	MIN_SWITCH_BYTES = 1 << 20,
};

#define UNTIL_NEXT_SWITCH UINT64_MAX /* as the `complete_since` of a CPU's log */

struct drain {
	struct tracer *tracer;
	struct pmu_cpu *cpu;
};

const char *tracer_name(const struct tracer *tracer)
{
	return tracer->events.source.name;
}

const char *tracer_passed_over(const struct tracer *tracer)
{
	return *tracer->passed_over.message ? tracer->passed_over.message : NULL;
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

static void keep_sideband(const struct drain *drain, const struct perf_event_header *record,
			  const struct pmu_sample_id *sample_id)
{
	struct tracer *tracer = drain->tracer;
	struct record_log *log = &drain->cpu->log;
	const uint32_t type = record->type;

	tracer->has_lost |= pmu_reports_loss(record);
	if (type == PERF_RECORD_MMAP2)
		synthesize_build_id(&tracer->sideband, record, sample_id);
	else if (type == PERF_RECORD_COMM || type == PERF_RECORD_FORK)
		record_log_add(&tracer->sideband, record, sample_id->time);
	else if (type == PERF_RECORD_SWITCH || type == PERF_RECORD_ITRACE_START ||
		 type == PERF_RECORD_EXIT || pmu_reports_loss(record))
		record_log_add(log, record, sample_id->time);
	if (log->complete_since == UNTIL_NEXT_SWITCH && type == PERF_RECORD_SWITCH)
		log->complete_since = sample_id->time;
}

/*
 * Stores a record from the kernel. The kernel has an id for each open event, but the file has one
 * for each PMU, so the id is replaced.
 */
static void keep(void *context, struct perf_event_header *record)
{
	const struct drain *drain = context;
	const uint64_t id = drain->cpu->event + 1;

	if (record->size < sizeof(*record) + sizeof(struct pmu_sample_id))
		return;
	if (record->type == PERF_RECORD_SAMPLE) {
		((struct pmu_sample_start *)(record + 1))->id = id;
		record_log_add(&drain->cpu->log, record, pmu_record_time(record));
	} else {
		struct pmu_sample_id *sample_id =
			(struct pmu_sample_id *)((char *)record + record->size) - 1;

		sample_id->id = id;
		keep_sideband(drain, record, sample_id);
	}
	drain->tracer->latest = MAX(drain->tracer->latest, pmu_record_time(record));
	drain->tracer->records++;
}

/*
 * Adds what /proc shows of each traced process to `log`, which may be the tracer's own sideband.
 * Returns false if all of them have exited.
 */
static bool synthesize_all(const struct tracer *tracer, struct record_log *log, uint64_t time)
{
	const size_t count = tracer->options.follows_children ? tracer->sideband.entries.count : 0;
	bool exists = synthesize_process(log, tracer->options.pid, time);
	struct map seen = { 0 };

	for (size_t i = 0; i < count; i++) {
		const struct pmu_task_record *record =
			(const void *)record_log_at(&tracer->sideband, i);
		const pid_t pid = record->pid;

		if (pid == tracer->options.pid || map_get(&seen, (uint32_t)pid, 0))
			continue;
		log->is_out_of_memory |= !map_put(&seen, (uint32_t)pid, 0, true);
		exists |= synthesize_process(log, pid, time);
	}
	map_free(&seen);
	return exists;
}

/*
 * Handles lost records. Mappings can be read again from /proc, but context switches cannot. So
 * this CPU's PT has no known thread, and is dropped, up to the next context switch.
 */
static void recover(struct tracer *tracer, struct pmu_cpu *cpu)
{
	tracer->has_lost = true;
	synthesize_all(tracer, &tracer->sideband, tracer->latest);
	if (cpu->ring.aux)
		cpu->log.complete_since = UNTIL_NEXT_SWITCH;
}

/*
 * Replaces sideband that has grown too large by what /proc shows, which drops the history so far.
 */
static void trim_sideband(struct tracer *tracer)
{
	struct record_log fresh = { .complete_since = tracer->latest };

	if (tracer->sideband.bytes.count <= tracer->synthesized_bytes + MAX_SIDEBAND_GROWTH)
		return;
	if (!synthesize_all(tracer, &fresh, 0)) {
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
	return (tracer->is_stopped ? tracer->had_ended
				   : tracer->events.hung_up == tracer->events.fds.count) ||
	       (kill(tracer->options.pid, 0) != 0 && errno == ESRCH);
}

void tracer_stop(struct tracer *tracer)
{
	if (tracer->is_stopped)
		return;
	pmu_events_enable(&tracer->events, false);
	tracer->had_ended = tracer_has_ended(tracer);
	tracer->is_stopped = true;
	pmu_events_detach(&tracer->events);
}

void tracer_free(struct tracer *tracer)
{
	if (!tracer)
		return;
	pmu_events_close(&tracer->events);
	record_log_free(&tracer->sideband);
	free(tracer);
}
