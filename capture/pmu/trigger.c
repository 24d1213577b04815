#include "capture/pmu/trigger.h"

#include <errno.h>
#include <limits.h>
#include <linux/hw_breakpoint.h>
#include <stdio.h>
#include <sys/stat.h>

#include <support/util.h>

#include "capture/common/function_offsets.h"
#include "capture/pmu/events.h"
#include "capture/pmu/synthesize.h"

enum {
	SMALL_RING = 64 << 10,
	LARGE_RING = 256 << 10,
	FEW_CALLS = 1000,   /* their samples fit in the small ring */
	RECENT_HITS = 8192, /* many more than fit between two PSBs */
};

struct breakpoint {
	pid_t pid;
	uint64_t address;
	uint64_t round; /* the call of trigger_poll that set it */
	bool is_mapped; /* false once other code has replaced the function */
};

struct searched_file {
	struct stat status;
	struct function_offsets offsets;
};

struct hit {
	uint64_t time;
	uint64_t ip;
	int cpu;
};

struct trigger {
	const char *function;
	uint64_t count;
	struct trigger_status status;
	struct pmu_events events;
	struct record_log pending; /* from all CPUs, not yet handled */
	uint64_t round;
	bool is_refused; /* the lookup of the function has failed */
	bool has_exits;  /* since the events were last pruned */
	VEC(struct breakpoint) breakpoints;
	VEC(struct searched_file) files;
	VEC(struct hit) hits;    /* the latest ones */
	VEC(uint64_t) hit_times; /* for status.hit */
};

/*
 * Adds the event `attr` to each thread of a process, or attaches the dummy event if `attr` is NULL.
 */
static bool open_on_threads(struct trigger *trigger, pid_t pid, const struct perf_event_attr *attr,
			    struct bt_error *error)
{
	pmu_threads threads = { 0 };
	bool ok = pmu_list_threads(pid, &threads) ||
		  bt_fail_os(error, errno, "cannot list the threads of process %d", pid);

	for (size_t i = 0; ok && i < threads.count; i++) {
		const pid_t tid = threads.items[i];

		ok = (attr ? pmu_events_add(&trigger->events, attr, tid, error)
			   : pmu_events_attach(&trigger->events, tid, error)) <= PMU_THREAD_GONE;
	}
	vec_free(&threads);
	return ok;
}

static struct breakpoint *find_breakpoint(const struct trigger *trigger, pid_t pid,
					  uint64_t address)
{
	vec_each(breakpoint, &trigger->breakpoints) {
		if (breakpoint->pid == pid && breakpoint->address == address)
			return breakpoint;
	}
	return NULL;
}

static bool set_breakpoint(struct trigger *trigger, pid_t pid, uint64_t address,
			   struct bt_error *error)
{
	struct perf_event_attr attr = pmu_without_sideband(trigger->events.source.events[0].attr);
	struct breakpoint *known = find_breakpoint(trigger, pid, address);

	if (known) {
		known->is_mapped = true;
		return true;
	}
	attr.type = PERF_TYPE_BREAKPOINT;
	attr.config = 0;
	attr.bp_type = HW_BREAKPOINT_X;
	attr.bp_addr = address;
	attr.bp_len = sizeof(long);
	attr.sample_period = 1;
	attr.remove_on_exec = 1;
	if (!vec_push(&trigger->breakpoints,
		      (struct breakpoint){ pid, address, trigger->round, true }))
		return bt_fail_no_memory(error);
	trigger->status.breakpoints++;
	return open_on_threads(trigger, pid, &attr, error);
}

static bool is_same_version(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

/* Finds the function in a mapped file, which may be in another mount namespace. */
static bool find_offsets(struct trigger *trigger, const struct pmu_mapping_record *mapping,
			 struct function_offsets *offsets, struct bt_error *error)
{
	struct searched_file file;
	char path[PATH_MAX];

	offsets->count = 0;
	snprintf(path, sizeof(path), "/proc/%u/root%s", mapping->tid, mapping->name);
	if (access(path, F_OK) != 0 || is_same_file(path, mapping->name))
		snprintf(path, sizeof(path), "%s", mapping->name);
	if (*mapping->name != '/' || stat(path, &file.status) != 0 || !S_ISREG(file.status.st_mode))
		return true;
	vec_each(searched, &trigger->files) {
		if (is_same_version(&searched->status, &file.status)) {
			*offsets = searched->offsets;
			return true;
		}
	}
	trigger->is_refused = !function_offsets_find(path, trigger->function, offsets, error);
	if (trigger->is_refused)
		return false;
	file.offsets = *offsets;
	return vec_push(&trigger->files, file) || bt_fail_no_memory(error);
}

static bool note_mapping(struct trigger *trigger, const struct pmu_mapping_record *mapping,
			 struct bt_error *error)
{
	struct function_offsets offsets;
	bool ok = find_offsets(trigger, mapping, &offsets, error);

	vec_each(breakpoint, &trigger->breakpoints) {
		if (breakpoint->pid == (pid_t)mapping->pid &&
		    breakpoint->address - mapping->start < mapping->size)
			breakpoint->is_mapped = false;
	}
	for (size_t i = 0; ok && i < offsets.count; i++) {
		const uint64_t distance = offsets.items[i] - mapping->file_offset;

		if (distance < mapping->size)
			ok = set_breakpoint(trigger, (pid_t)mapping->pid, mapping->start + distance,
					    error);
	}
	return ok;
}

/*
 * A child inherits its parent's breakpoints, except those that were set after it had been forked.
 */
static bool note_fork(struct trigger *trigger, const struct pmu_task_record *fork,
		      struct bt_error *error)
{
	const size_t count = trigger->breakpoints.count;
	bool ok = true;

	for (size_t i = 0; ok && i < count; i++) {
		struct breakpoint copy = trigger->breakpoints.items[i];

		if (copy.pid != fork->parent_pid)
			continue;
		copy.pid = fork->pid;
		if (copy.round != trigger->round)
			ok = vec_push(&trigger->breakpoints, copy) || bt_fail_no_memory(error);
		else if (copy.is_mapped)
			ok = set_breakpoint(trigger, copy.pid, copy.address, error);
	}
	return ok;
}

/* The kernel has removed the breakpoints of a process that has exited or called exec. */
static void forget_process(struct trigger *trigger, pid_t pid)
{
	for (size_t i = trigger->breakpoints.count; i--;)
		if (trigger->breakpoints.items[i].pid == pid)
			trigger->breakpoints.items[i] =
				trigger->breakpoints.items[--trigger->breakpoints.count];
	trigger->has_exits = true;
}

static bool has_other_threads(pid_t pid, pid_t tid)
{
	pmu_threads threads = { 0 };
	bool found = !pmu_list_threads(pid, &threads);

	vec_each(other, &threads)
		found |= *other != tid;
	vec_free(&threads);
	return found;
}

static bool fire(struct trigger *trigger, struct hit last)
{
	vec_each(hit, &trigger->hits) {
		if (hit->cpu == last.cpu && hit->ip == last.ip &&
		    !vec_push(&trigger->hit_times, hit->time))
			return false;
	}
	trigger->status.hit =
		(struct breakpoint_hit){ last.time, last.ip, last.cpu, trigger->hit_times.items,
					 .time_count = trigger->hit_times.count };
	trigger->status.has_fired = true;
	return true;
}

static bool note_hit(struct trigger *trigger, const struct perf_event_header *record,
		     struct bt_error *error)
{
	const struct pmu_sample_start *sample = (const void *)(record + 1);
	const uint32_t *cpu = (const uint32_t *)(sample + 1);
	const struct hit hit = { sample->time, sample->ip, (int)*cpu };
	const struct breakpoint *breakpoint =
		find_breakpoint(trigger, (pid_t)sample->pid, sample->ip);

	if (!breakpoint || !breakpoint->is_mapped)
		return true;
	if (trigger->hits.count == 2 * (size_t)RECENT_HITS) {
		memcpy(trigger->hits.items, trigger->hits.items + RECENT_HITS,
		       RECENT_HITS * sizeof(hit));
		trigger->hits.count = RECENT_HITS;
	}
	return (vec_push(&trigger->hits, hit) &&
		(++trigger->status.calls < trigger->count || fire(trigger, hit))) ||
	       bt_fail_no_memory(error);
}

static bool handle(struct trigger *trigger, const struct perf_event_header *record,
		   struct bt_error *error)
{
	const struct pmu_task_record *task = (const void *)record;
	const uint64_t *words = (const uint64_t *)(record + 1);

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return note_hit(trigger, record, error);
	case PERF_RECORD_MMAP2:
		return note_mapping(trigger, (const void *)record, error);
	case PERF_RECORD_FORK:
		if (task->pid == task->parent_pid)
			return true;
		forget_process(trigger, task->pid); /* the id may be in use for the second time */
		return note_fork(trigger, task, error);
	case PERF_RECORD_COMM:
		if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
			forget_process(trigger, task->pid);
		return true;
	case PERF_RECORD_EXIT:
		/* Other threads can outlive the main thread. */
		if (task->pid == task->tid && !has_other_threads(task->pid, task->tid))
			forget_process(trigger, task->pid);
		return true;
	case PERF_RECORD_LOST:
		trigger->status.lost_records += words[1];
		trigger->status.calls += words[1];
		return true;
	default:
		return true;
	}
}

static void collect(void *pending, struct perf_event_header *record)
{
	if (record->size >= sizeof(*record) + sizeof(struct pmu_sample_id))
		record_log_add(pending, record, pmu_record_time(record));
}

static void drain(struct trigger *trigger)
{
	vec_each(cpu, &trigger->events.cpus) {
		if (cpu->ring.control)
			ring_drain(&cpu->ring, collect, &trigger->pending);
	}
}

static int compare_entries(const void *a, const void *b)
{
	const struct record_log_entry *first = a, *second = b;

	if (first->time != second->time)
		return first->time < second->time ? -1 : 1;
	return first->offset < second->offset ? -1 : first->offset > second->offset;
}

/* Handles the pending records up to `time` in their order, and keeps the later ones. */
static bool handle_until(struct trigger *trigger, uint64_t time, struct bt_error *error)
{
	struct record_log log = trigger->pending;
	bool ok = !log.is_out_of_memory || bt_fail_no_memory(error);

	trigger->pending = (struct record_log){ 0 };
	trigger->round++;
	if (log.entries.count)
		qsort(log.entries.items, log.entries.count, sizeof(*log.entries.items),
		      compare_entries);
	for (size_t i = 0; ok && !trigger->status.has_fired && i < log.entries.count; i++) {
		if (log.entries.items[i].time <= time)
			ok = handle(trigger, record_log_at(&log, i), error);
		else
			record_log_add(&trigger->pending, record_log_at(&log, i),
				       log.entries.items[i].time);
	}
	record_log_free(&log);
	return ok;
}

/*
 * A thread can move to a CPU whose ring has just been read. So the rings are read twice, and only
 * the time up to the first reading counts as complete. Later records wake the caller again.
 */
bool trigger_poll(struct trigger *trigger, struct bt_error *error)
{
	uint64_t complete = 0;

	pmu_events_acknowledge(&trigger->events);
	if (trigger->has_exits)
		pmu_events_prune(&trigger->events);
	trigger->has_exits = false;
	drain(trigger);
	vec_each(entry, &trigger->pending.entries)
		complete = MAX(complete, entry->time);
	drain(trigger);
	return handle_until(trigger, complete, error);
}

static bool set_up(struct trigger *trigger, pid_t pid, struct bt_error *error)
{
	struct pmu_events *events = &trigger->events;

	if (!pmu_describe_dummy("a hardware breakpoint", &events->source, error) ||
	    !pmu_events_init(events, error) || !open_on_threads(trigger, pid, NULL, error))
		return false;
	if (!events->fds.count || !synthesize_process(&trigger->pending, pid, 0))
		return bt_fail_as(error, BT_ERROR_OS, "no process %d is running", pid);
	return handle_until(trigger, 0, error);
}

struct trigger *trigger_start(pid_t pid, const char *function, uint64_t count, bool *is_refused,
			      struct bt_error *error)
{
	struct trigger *trigger = malloc(sizeof(*trigger));

	if (!trigger) {
		bt_fail_no_memory(error);
		return NULL;
	}
	*trigger = (struct trigger){ function, count,
				     .events = { .shape.data_size = count > FEW_CALLS ? LARGE_RING
										      : SMALL_RING,
						 .follows_children = true,
						 .wakes_at_once = true,
						 .poller = -1 } };
	if (set_up(trigger, pid, error))
		return trigger;
	*is_refused = trigger->is_refused;
	trigger_free(trigger);
	return NULL;
}

int trigger_descriptor(const struct trigger *trigger)
{
	return trigger->events.poller;
}

const struct trigger_status *trigger_status(const struct trigger *trigger)
{
	return &trigger->status;
}

void trigger_stop(struct trigger *trigger)
{
	pmu_events_close(&trigger->events);
}

void trigger_free(struct trigger *trigger)
{
	if (!trigger)
		return;
	trigger_stop(trigger);
	record_log_free(&trigger->pending);
	vec_free(&trigger->breakpoints);
	vec_free(&trigger->files);
	vec_free(&trigger->hits);
	vec_free(&trigger->hit_times);
	free(trigger);
}
