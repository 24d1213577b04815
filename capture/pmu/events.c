#include "capture/pmu/events.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <support/util.h>

#include "capture/common/descriptor.h"

enum {
	EVENTS_AT_ONCE = 64,
};

static bool add_cpus(struct pmu_events *events, size_t event)
{
	const char *list = events->source.events[event].cpus;

	for (int cpu = -1; (cpu = pmu_next_cpu(list, cpu)) >= 0;)
		if (!vec_push(&events->cpus,
			      (struct pmu_cpu){ .number = cpu, .event = event, .ring_fd = -1 }))
			return false;
	return true;
}

bool pmu_events_init(struct pmu_events *events, struct bt_error *error)
{
	events->poller = epoll_create1(EPOLL_CLOEXEC);
	if (events->poller < 0)
		return bt_fail_os(error, errno, "cannot wait for a trace");
	for (size_t i = 0; i < events->source.event_count; i++) {
		struct perf_event_attr *attr = &events->source.events[i].attr;

		attr->watermark = 1;
		attr->wakeup_watermark =
			events->wakes_at_once ? 1 : (uint32_t)(events->shape.data_size / 4);
		/* With the default of half the ring, the second wake-up comes only when PT has
		 * stopped. */
		attr->aux_watermark =
			events->shape.overwrites ? 0 : (uint32_t)(events->shape.aux_size / 4);
		attr->inherit_thread = !events->follows_children;
		if (!add_cpus(events, i))
			return bt_fail_no_memory(error);
	}
	return true;
}

static void close_all(pmu_descriptors *fds)
{
	vec_each(fd, fds)
		close(*fd);
	vec_free(fds);
}

void pmu_events_detach(struct pmu_events *events)
{
	/* A ring that cannot be copied stays mapped, which also keeps its history. */
	vec_each(cpu, &events->cpus) {
		if (cpu->ring.control)
			ring_detach(&cpu->ring);
	}
	close_all(&events->added_fds);
	close_all(&events->fds);
}

void pmu_events_close(struct pmu_events *events)
{
	vec_each(cpu, &events->cpus) {
		ring_unmap(&cpu->ring);
		record_log_free(&cpu->log);
	}
	close_all(&events->added_fds);
	close_all(&events->fds);
	reset_descriptor(&events->poller);
	vec_free(&events->cpus);
}

static void explain_permission(const char *name, pid_t tid, int code, struct bt_error *error)
{
	const long paranoid = pmu_setting("paranoid", PMU_MOST_PARANOID);

	if (paranoid > PMU_MOST_PARANOID)
		bt_fail_as(error, BT_ERROR_OS,
			   "no permission to use %s: kernel.perf_event_paranoid is %ld; "
			   "`sudo sysctl kernel.perf_event_paranoid=2` allows it",
			   name, paranoid);
	else
		bt_fail_as(
			error, BT_ERROR_OS,
			"no permission to use %s on thread %d, though kernel.perf_event_paranoid is %ld: %s",
			name, tid, paranoid,
			code == EPERM
				? "a container or a security policy may forbid perf_event_open; grant CAP_PERFMON"
				: "the process may be setuid or belong to another user; run as that user or as root");
}

static void explain_refusal(const struct pmu_events *events, pid_t tid, int code,
			    struct bt_error *error)
{
	const char *name = events->source.name;

	if (code == EACCES || code == EPERM)
		explain_permission(name, tid, code, error);
	else if (code == EBUSY)
		bt_fail_as(error, BT_ERROR_OS,
			   "cannot use %s: another tracer, such as perf or `record btrace`, "
			   "has the hardware; end it first",
			   name);
	else if (code == EMFILE)
		bt_fail_as(error, BT_ERROR_OS,
			   "cannot use %s: each thread takes descriptors for each of %zu CPUs; "
			   "raise `ulimit -n`",
			   name, events->cpus.count);
	else if (code == ENOSPC)
		bt_fail_as(error, BT_ERROR_OS,
			   "cannot use %s: thread %d has no free debug register", name, tid);
	else if (events->source.kind == PMU_KINDS)
		bt_fail_os(error, code, "the kernel refuses %s, which needs Linux 5.13 or later",
			   name);
	else
		bt_fail_os(error, code, "sysfs shows %s, but the kernel refuses it", name);
}

static enum pmu_outcome explain_mapping(const struct pmu_events *events, int code,
					struct bt_error *error)
{
	struct rlimit lockable = { 0 };

	if (code != EPERM) {
		bt_fail_os(error, code, "cannot map the buffers for %s", events->source.name);
		return code == ENOMEM ? PMU_RINGS_TOO_LARGE : PMU_REFUSED;
	}
	getrlimit(RLIMIT_MEMLOCK, &lockable);
	bt_fail_as(
		error, BT_ERROR_OS,
		"no permission to lock %zu KiB for each CPU for %s: kernel.perf_event_mlock_kb is %ld "
		"and `ulimit -l` is %ld; raise either, or end this user's other tracers",
		(events->shape.data_size + events->shape.aux_size) >> 10, events->source.name,
		pmu_setting("mlock_kb", 0), (long)lockable.rlim_cur >> 10);
	return PMU_RINGS_TOO_LARGE;
}

/*
 * Threads times CPUs soon exceed the usual soft limit of 1,024 descriptors, and the host program
 * needs some too. So this raises the limit briefly and moves the descriptor above it, where it
 * stays open. Returns the descriptor to use.
 */
static int move_above_soft_limit(int fd)
{
	struct rlimit limit;
	int moved;

	if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || (rlim_t)fd < limit.rlim_cur / 2 ||
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }) != 0)
		return fd;
	moved = fcntl(fd, F_DUPFD_CLOEXEC, (int)limit.rlim_cur);
	setrlimit(RLIMIT_NOFILE, &limit);
	if (moved < 0)
		return fd;
	close(fd);
	return moved;
}

static int open_event(struct perf_event_attr *attr, pid_t tid, int cpu)
{
	const int fd = (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd >= 0)
		return move_above_soft_limit(fd);
	if (errno != EINVAL || !attr->inherit_thread)
		return fd;
	/* Linux before 5.13 lacks this flag, so there child processes inherit the event too. */
	attr->inherit_thread = 0;
	return open_event(attr, tid, cpu);
}

static enum pmu_outcome refuse(const struct pmu_events *events, pid_t tid, struct bt_error *error)
{
	if (errno == ESRCH)
		return PMU_THREAD_GONE;
	explain_refusal(events, tid, errno, error);
	return PMU_REFUSED;
}

/* Opens a disabled event that writes to the CPU's ring, and appends its descriptor to `fds`. */
static enum pmu_outcome open_on(struct pmu_events *events, struct pmu_cpu *cpu, pid_t tid,
				struct perf_event_attr attr, pmu_descriptors *fds,
				struct bt_error *error)
{
	int fd;

	if (!vec_reserve(fds, 1)) {
		bt_fail_no_memory(error);
		return PMU_REFUSED;
	}
	fd = open_event(&attr, tid, cpu->number);
	if (fd < 0)
		return refuse(events, tid, error);
	fds->items[fds->count++] = fd;
	if (cpu->ring_fd >= 0)
		return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->ring_fd) == 0
			       ? PMU_ATTACHED
			       : refuse(events, tid, error);
	if (!ring_map(&cpu->ring, fd, events->shape))
		return explain_mapping(events, errno, error);
	cpu->ring_fd = fd;
	return PMU_ATTACHED;
}

static enum pmu_outcome add_on(struct pmu_events *events, struct pmu_cpu *cpu, pid_t tid,
			       const struct perf_event_attr *attr, struct bt_error *error)
{
	pmu_descriptors *fds = &events->added_fds;
	const enum pmu_outcome outcome = open_on(events, cpu, tid, *attr, fds, error);

	if (outcome == PMU_ATTACHED &&
	    ioctl(fds->items[fds->count - 1], PERF_EVENT_IOC_ENABLE, 0) != 0)
		return refuse(events, tid, error);
	return outcome;
}

/*
 * A PT event is disabled while its ring is full or is being copied. So, as in perf, the sideband
 * comes from a dummy event, which stays enabled.
 */
static enum pmu_outcome add_sideband_on(struct pmu_events *events, struct pmu_cpu *cpu, pid_t tid,
					struct bt_error *error)
{
	struct perf_event_attr attr = events->source.events[cpu->event].attr;

	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.aux_watermark = 0;
	return add_on(events, cpu, tid, &attr, error);
}

/* The order matters: without a ring, an event polls as hung up and PT cannot start. */
static enum pmu_outcome attach_on(struct pmu_events *events, struct pmu_cpu *cpu, pid_t tid,
				  struct bt_error *error)
{
	const struct perf_event_attr *attr = &events->source.events[cpu->event].attr;
	const bool is_pt = pmu_is_pt(events->source.kind);
	/* EPOLLHUP is permanent, so only edge triggering keeps the caller from spinning. */
	struct epoll_event interest = { .events = EPOLLIN | EPOLLET };
	enum pmu_outcome outcome = open_on(
		events, cpu, tid, is_pt ? pmu_without_sideband(*attr) : *attr, &events->fds, error);

	if (outcome != PMU_ATTACHED)
		return outcome;
	interest.data.fd = events->fds.items[events->fds.count - 1];
	if (epoll_ctl(events->poller, EPOLL_CTL_ADD, interest.data.fd, &interest) != 0)
		return refuse(events, tid, error);
	outcome = is_pt ? add_sideband_on(events, cpu, tid, error) : outcome;
	if (outcome == PMU_ATTACHED && ioctl(interest.data.fd, PERF_EVENT_IOC_ENABLE, 0) != 0)
		return refuse(events, tid, error);
	return outcome;
}

enum pmu_outcome pmu_events_attach(struct pmu_events *events, pid_t tid, struct bt_error *error)
{
	enum pmu_outcome outcome = PMU_ATTACHED;

	for (size_t i = 0; outcome == PMU_ATTACHED && i < events->cpus.count; i++)
		outcome = attach_on(events, &events->cpus.items[i], tid, error);
	return outcome;
}

enum pmu_outcome pmu_events_add(struct pmu_events *events, const struct perf_event_attr *attr,
				pid_t tid, struct bt_error *error)
{
	enum pmu_outcome outcome = PMU_ATTACHED;

	for (size_t i = 0; outcome == PMU_ATTACHED && i < events->cpus.count; i++)
		outcome = add_on(events, &events->cpus.items[i], tid, attr, error);
	return outcome;
}

void pmu_events_prune(struct pmu_events *events)
{
	pmu_descriptors *fds = &events->added_fds;

	for (size_t i = fds->count; i--;) {
		struct pollfd event = { .fd = fds->items[i] };

		if (poll(&event, 1, 0) != 1 || !(event.revents & POLLHUP))
			continue;
		close(event.fd);
		fds->items[i] = fds->items[--fds->count];
	}
}

void pmu_events_enable(const struct pmu_events *events, bool on)
{
	vec_each(fd, &events->fds)
		ioctl(*fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void pmu_events_acknowledge(struct pmu_events *events)
{
	struct epoll_event ready[EVENTS_AT_ONCE];
	int count;

	do {
		count = epoll_wait(events->poller, ready, EVENTS_AT_ONCE, 0);
		/* A hung-up event would still be woken by other threads' records in its ring. */
		for (int i = 0; i < count; i++)
			if (ready[i].events & EPOLLHUP &&
			    epoll_ctl(events->poller, EPOLL_CTL_DEL, ready[i].data.fd, NULL) == 0)
				events->hung_up++;
	} while (count == EVENTS_AT_ONCE);
}
