/* Starts a tracer: finds a source that works, and a ring size that this user may lock. */
#include <errno.h>

#include <support/map.h>
#include <support/util.h>

#include "capture/pmu/state.h"
#include "capture/pmu/synthesize.h"

enum {
	DEFAULT_BUFFER = 4 << 20,

	MIN_DATA_RING = 64 << 10,
	MAX_DATA_RING = 512 << 10,
	MAX_ROUNDS = 8, /* of listing /proc/PID/task for new threads */
};

struct attachment {
	struct tracer *tracer;
	struct map traced; /* by thread */
	size_t records_seen;
	size_t threads;
};

/* A thread that a traced thread created has inherited the events, and must not get them twice. */
static bool note_inheriting_threads(struct attachment *attachment)
{
	const struct record_log *sideband = &attachment->tracer->sideband;

	tracer_drain(attachment->tracer);
	while (attachment->records_seen < sideband->entries.count) {
		const struct pmu_task_record *fork =
			(const void *)record_log_at(sideband, attachment->records_seen++);

		if (fork->header.type == PERF_RECORD_FORK &&
		    !map_put(&attachment->traced, (uint32_t)fork->tid, 0, true))
			return false;
	}
	return true;
}

static enum pmu_outcome attach_new_threads(struct attachment *attachment, struct bt_error *error)
{
	const pid_t sole = attachment->tracer->only_thread;
	enum pmu_outcome outcome = PMU_ATTACHED;
	pmu_threads threads = { 0 };
	bool fits = pmu_list_threads(attachment->tracer->options.pid, &threads) &&
		    note_inheriting_threads(attachment);

	for (size_t i = 0; fits && outcome <= PMU_THREAD_GONE && i < threads.count; i++) {
		const pid_t tid = threads.items[i];

		if ((sole && tid != sole) || map_get(&attachment->traced, (uint32_t)tid, 0))
			continue;
		outcome = pmu_events_attach(&attachment->tracer->events, tid, error);
		attachment->threads += outcome == PMU_ATTACHED;
		fits = map_put(&attachment->traced, (uint32_t)tid, 0, true);
	}
	vec_free(&threads);
	if (fits)
		return outcome == PMU_THREAD_GONE ? PMU_ATTACHED : outcome;
	if (errno == EMFILE)
		bt_fail_as(
			error, BT_ERROR_OS,
			"cannot list the threads of process %d: too many open files; raise `ulimit -n`",
			attachment->tracer->options.pid);
	else
		bt_fail_os(error, errno, "cannot list the threads of process %d",
			   attachment->tracer->options.pid);
	return PMU_REFUSED;
}

/* Repeats until no thread is new, because untraced threads can create more in the meantime. */
static enum pmu_outcome attach_threads(struct tracer *tracer, struct bt_error *error)
{
	struct attachment attachment = { .tracer = tracer };
	enum pmu_outcome outcome;
	size_t before, rounds = 0;

	do {
		before = attachment.threads;
		outcome = attach_new_threads(&attachment, error);
	} while (outcome == PMU_ATTACHED && attachment.threads > before && ++rounds < MAX_ROUNDS);
	map_free(&attachment.traced);
	return outcome == PMU_ATTACHED && !attachment.threads ? PMU_THREAD_GONE : outcome;
}

static struct ring_shape shape_for(enum pmu_kind kind, const struct tracer_options *options)
{
	const size_t size = options->buffer_bytes, data = pmu_is_pt(kind) ? size / 2 : size;

	return (struct ring_shape){ .data_size = MAX(MIN(data, MAX_DATA_RING), MIN_DATA_RING),
				    .aux_size = pmu_is_pt(kind) ? size : 0,
				    .overwrites = !options->streams };
}

static enum pmu_outcome set_up(struct tracer *tracer, struct bt_error *error)
{
	struct pmu_events *events = &tracer->events;
	enum pmu_outcome outcome =
		pmu_events_init(events, error) ? attach_threads(tracer, error) : PMU_REFUSED;
	struct ring_clock clock;
	bool exists;

	if (outcome != PMU_ATTACHED)
		return outcome;
	if (events->shape.aux_size && !ring_read_clock(&events->cpus.items[0].ring, &clock)) {
		bt_fail(error,
			"cannot use %s: the kernel's clock is not the TSC, "
			"so the trace cannot be matched to threads",
			tracer_name(tracer));
		return PMU_REFUSED;
	}
	/* Read /proc after attaching, so that no mapping is missed between the two. */
	exists = synthesize_process(&tracer->sideband, tracer->options.pid, 0);
	if (tracer->sideband.is_out_of_memory) {
		bt_fail_no_memory(error);
		return PMU_REFUSED;
	}
	tracer->synthesized_bytes = tracer->sideband.bytes.count;
	return exists ? PMU_ATTACHED : PMU_THREAD_GONE;
}

static struct tracer *start_with(enum pmu_kind kind, struct tracer_options options,
				 pid_t only_thread, struct bt_error *error)
{
	enum pmu_outcome outcome = PMU_RINGS_TOO_LARGE;
	struct pmu_source source;

	if (!pmu_describe(kind, !options.streams, &source, error))
		return NULL;
	for (; outcome == PMU_RINGS_TOO_LARGE && options.buffer_bytes >= TRACER_MIN_BUFFER;
	     options.buffer_bytes /= 2) {
		struct tracer *tracer = malloc(sizeof(*tracer));

		if (!tracer) {
			bt_fail_no_memory(error);
			return NULL;
		}
		*tracer = (struct tracer){ .options = options,
					   .only_thread = only_thread,
					   .events = { source, shape_for(kind, &options),
						       .follows_children =
							       options.follows_children } };
		outcome = set_up(tracer, error);
		if (outcome == PMU_ATTACHED)
			return tracer;
		tracer_free(tracer);
	}
	if (outcome == PMU_THREAD_GONE)
		bt_fail(error, "no process %d is running", options.pid);
	return NULL;
}

static struct tracer *start(const struct tracer_options *options, pid_t only_thread,
			    struct bt_error *error)
{
	const uint64_t asked = options->buffer_bytes ? options->buffer_bytes : DEFAULT_BUFFER;
	const uint64_t size = MAX(MIN(asked, TRACER_MAX_BUFFER), TRACER_MIN_BUFFER);
	const pid_t process = proc_status_id(options->pid, "Tgid");
	struct tracer_options effective = *options;
	struct bt_error later, *reason = error;
	struct tracer *tracer = NULL;
	bool has_failed = false;

	effective.pid = process ? process : options->pid;
	effective.buffer_bytes = UINT64_C(1) << (63 - __builtin_clzll(size));
	bt_fail(error, PMU_NONE);
	for (unsigned i = 0; !tracer && i < PMU_KINDS; i++) {
		const enum pmu_kind kind =
			(i + (options->prefers_samples ? PMU_BRS : 0)) % PMU_KINDS;

		if (!pmu_is_present(kind))
			continue;
		tracer = start_with(kind, effective, only_thread, reason);
		has_failed |= !tracer;
		reason = &later; /* report only why the best source failed */
	}
	if (tracer && has_failed)
		tracer->passed_over = *error;
	return tracer;
}

struct tracer *tracer_start(const struct tracer_options *options, struct bt_error *error)
{
	return start(options, 0, error);
}

/* Only the calling thread is tried: GDB has a thread for each CPU, which takes many descriptors. */
bool tracer_probe(struct bt_error *why_not)
{
	const struct tracer_options options = { getpid(), .buffer_bytes = TRACER_MIN_BUFFER };
	struct tracer *tracer = start(&options, gettid(), why_not);
	const bool works = tracer != NULL;

	tracer_free(tracer);
	return works;
}
