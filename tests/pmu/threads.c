/* The traced threads, the events that each has or inherits, and the sideband of each. */
#include <sys/syscall.h>

#include <support/util.h>

#include "capture/common/descriptor.h"
#include "tests/pmu/simulator.h"

enum {
	SIDEBAND_SIZE = 1 << 16,
};

struct task_record {
	pid_t pid, parent_pid, tid, parent_tid;
	uint64_t time;
};

struct sim_thread sim_threads[SIM_MAX_THREADS];

struct sim_thread *sim_find_thread(pid_t tid)
{
	each_thread(thread)
	{
		if (thread->tid == tid)
			return thread;
	}
	return NULL;
}

struct sim_thread *sim_add_thread(pid_t pid, pid_t tid)
{
	const struct perf_event_attr attr = {
		PERF_TYPE_SOFTWARE,  sizeof(attr),   PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1, .mmap = 1,      .mmap2 = 1,
		.comm = 1,           .comm_exec = 1, .task = 1,
	};
	struct sim_thread *thread = sim_find_thread(tid);

	if (thread)
		return thread;
	thread = sim_find_thread(0);
	MUST(thread);
	*thread = (struct sim_thread){ pid, tid, .cpu = sim_cpu_count() - 1 };
	thread->sideband_fd = (int)sim_syscall(SYS_perf_event_open, (long)&attr, tid, -1, -1,
					       PERF_FLAG_FD_CLOEXEC, 0);
	MUST(ring_map(&thread->sideband, thread->sideband_fd,
		      (struct ring_shape){ .data_size = SIDEBAND_SIZE }));
	return thread;
}

void sim_give_event(struct sim_thread *thread, struct sim_event *event)
{
	MUST(thread->event_count < SIM_MAX_THREAD_EVENTS);
	thread->events[thread->event_count++] = event;
}

static bool has_thread(const struct sim_event *wanted)
{
	each_thread(thread)
	{
		each_event_of(event, thread)
		{
			if (*event == wanted)
				return true;
		}
	}
	return false;
}

/* An event hangs up when no thread has it any more. */
static void take_event(struct sim_thread *thread, size_t index)
{
	struct sim_event *event = thread->events[index];

	thread->events[index] = thread->events[--thread->event_count];
	if (!has_thread(event))
		reset_descriptor(&event->waker);
}

void sim_withdraw_event(const struct sim_event *event)
{
	each_thread(thread)
	{
		for (size_t i = thread->event_count; i--;)
			if (thread->events[i] == event)
				take_event(thread, i);
	}
}

void sim_remove_thread(struct sim_thread *thread)
{
	while (thread->event_count)
		take_event(thread, 0);
	ring_unmap(&thread->sideband);
	close(thread->sideband_fd);
	*thread = (struct sim_thread){ 0 };
}

static void inherit(const struct sim_thread *parent, const struct task_record *fork)
{
	each_event_of(event, parent)
	{
		const struct perf_event_attr *attr = &(*event)->attr;
		struct sim_thread *child;

		if (!attr->inherit || (attr->inherit_thread && fork->pid != parent->pid))
			continue;
		child = sim_add_thread(fork->pid, fork->tid);
		child->is_detached |= parent->is_detached;
		sim_give_event(child, *event);
	}
}

static bool wants(const struct perf_event_attr *attr, uint32_t type)
{
	if (type == PERF_RECORD_MMAP2)
		return attr->mmap2;
	return attr->comm || (type != PERF_RECORD_COMM && (attr->task || attr->mmap2));
}

/* Only events that are enabled, and are bound to the thread's CPU, get its records. */
static void forward(void *context, struct perf_event_header *record)
{
	struct sim_thread *thread = context;
	struct task_record *task = (void *)(record + 1);
	const bool is_exec =
		record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;

	sim_now++;
	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
		task->time = sim_now;
	for (size_t i = thread->event_count; is_exec && i--;)
		if (thread->events[i]->attr.remove_on_exec)
			take_event(thread, i);
	each_event_of(event, thread)
	{
		if ((*event)->is_enabled && (*event)->cpu == thread->cpu &&
		    wants(&(*event)->attr, record->type))
			sim_emit(*event, thread, record->type, record->misc, record + 1,
				 record->size - sizeof(*record));
	}
	if (record->type == PERF_RECORD_FORK)
		inherit(thread, task);
}

void sim_forward_sideband(void)
{
	each_thread(thread)
	{
		if (thread->tid)
			ring_drain(&thread->sideband, forward, thread);
	}
}
