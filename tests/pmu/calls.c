/* The system calls on perf events, with the kernel's reasons for refusing them. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <support/util.h>

#include "capture/common/descriptor.h"
#include "capture/common/records.h"
#include "tests/pmu/simulator.h"

enum {
	DEBUG_REGISTERS = 4,
	MAX_MAPPINGS = 256,
};

/* The rings that the tracer has mapped. They count against lockable memory until unmapped. */
static struct mapping {
	void *address;
	size_t size;
	struct sim_event *event; /* NULL in a free slot */
} mappings[MAX_MAPPINGS];
static size_t locked_bytes;

pthread_mutex_t sim_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
struct sim_event sim_events[SIM_MAX_EVENTS];
static pid_t owner; /* the process that opened the events; its children have none */

static int fail(int code)
{
	errno = code;
	return -1;
}

long sim_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number < 0 && number > -SIM_PAGE ? fail((int)-number) : number;
}

/* Reads the kernel.perf_event_* settings from the mock sysfs, where it has them. */
EXPORT FILE *fopen(const char *filename, const char *modes)
{
	FILE *(*real)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");
	char path[PATH_MAX];

	if (!starts_with(filename, "/proc/sys/kernel/perf_event_") || !getenv("SYSFS_PATH"))
		return real(filename, modes);
	snprintf(path, sizeof(path), "%s/%s", getenv("SYSFS_PATH"), base_name(filename));
	return real(access(path, F_OK) ? filename : path, modes);
}

/* Returns the event with that descriptor and takes the lock, or returns NULL. */
static struct sim_event *lock_event(int fd)
{
	if (!owner || fd < 0 || owner != getpid())
		return NULL;
	pthread_mutex_lock(&sim_lock);
	for (struct sim_event *event = sim_events; event < sim_events + SIM_MAX_EVENTS; event++)
		if (event->references && event->fd == fd)
			return event;
	pthread_mutex_unlock(&sim_lock);
	return NULL;
}

static uint64_t pmu_number(const char *pmu, const char *file, int base)
{
	char line[PROC_MAX_LINE];

	proc_read_line(line, "%s/bus/event_source/devices/%s/%s", getenv("SYSFS_PATH"), pmu, file);
	return strtoull(line, NULL, base);
}

int sim_cpu_count(void)
{
	static int count;
	char online[PROC_MAX_LINE];

	if (!count && proc_read_line(online, "%s/devices/system/cpu/online", getenv("SYSFS_PATH")))
		while (pmu_next_cpu(online, count - 1) >= 0)
			count++;
	MUST(count && count <= SIM_MAX_CPUS);
	return count;
}

static int check_pt(const struct perf_event_attr *attr)
{
	const uint64_t period = (attr->config & PT_CONFIG_MTC_PERIOD) >> PT_CONFIG_MTC_SHIFT;

	if (attr->config & PT_CONFIG_CYC && !pmu_number("intel_pt", "caps/psb_cyc", 16))
		return EINVAL;
	if (attr->config & PT_CONFIG_MTC &&
	    !(pmu_number("intel_pt", "caps/mtc_periods", 16) >> period & 1))
		return EINVAL;
	return attr->config & PT_CONFIG_BRANCH && !(attr->config & PT_CONFIG_PT) ? EINVAL : 0;
}

/* In a hybrid CPU of tests/pmu.sh, the small cores follow the first of them. */
static int check_sampler(const struct perf_event_attr *attr, int cpu)
{
	const uint64_t first_small = pmu_number("cpu_atom", "cpus", 10);
	const char *pmu = (uint64_t)cpu < first_small ? "cpu_core" : "cpu_atom";

	if (first_small && attr->config >> PERF_PMU_TYPE_SHIFT != pmu_number(pmu, "type", 10))
		return ENOENT;
	if (attr->freq && attr->sample_freq > (uint64_t)pmu_setting("max_sample_rate", 0))
		return EINVAL;
	return 0;
}

static enum sim_kind kind_of(const struct perf_event_attr *attr)
{
	if (attr->type == PERF_TYPE_SOFTWARE)
		return SIM_DUMMY;
	if (attr->type == PERF_TYPE_BREAKPOINT)
		return SIM_BREAKPOINT;
	return attr->type == SIM_PT_TYPE ? SIM_PT : SIM_LBR;
}

static bool kind_exists(enum sim_kind kind)
{
	for (size_t i = 0; i < SIM_MAX_EVENTS; i++)
		if (sim_events[i].references && sim_events[i].kind == kind)
			return true;
	return false;
}

/* Counts a thread's events of one kind on one CPU, whether they are enabled or not. */
static size_t count_events(enum sim_kind kind, pid_t tid, int cpu)
{
	const struct sim_thread *thread = sim_find_thread(tid);
	size_t count = 0;

	for (size_t i = 0; thread && i < thread->event_count; i++)
		count += thread->events[i]->kind == kind && thread->events[i]->cpu == cpu;
	return count;
}

static int check(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
	const enum sim_kind kind = kind_of(attr);

	if (pmu_setting("paranoid", 0) > (attr->exclude_kernel ? 2 : 1))
		return EACCES;
	if ((attr->inherit_thread || attr->remove_on_exec) && getenv("SIMULATED_OLD_KERNEL"))
		return EINVAL;
	if (kind == SIM_BREAKPOINT && count_events(kind, tid, cpu) == DEBUG_REGISTERS)
		return ENOSPC;
	/* A thread can have only one PT event on a CPU, and PT and LBR exclude each other. */
	if (kind == SIM_PT)
		return getenv("SIMULATED_BUSY_PT") || count_events(kind, tid, cpu) ||
				       kind_exists(SIM_LBR)
			       ? EBUSY
			       : check_pt(attr);
	if (kind == SIM_LBR)
		return getenv("SIMULATED_BUSY_LBR") || kind_exists(SIM_PT)
			       ? EBUSY
			       : check_sampler(attr, cpu);
	return 0;
}

/*
 * Opens the real kernel's timer in place of cycles. An empty call chain has the same layout as an
 * empty branch stack. Dummy and breakpoint events are opened as they are.
 */
static long open_on_kernel(struct perf_event_attr attr, pid_t tid, int cpu, long flags)
{
	if (kind_of(&attr) == SIM_LBR) {
		attr.type = PERF_TYPE_SOFTWARE;
		attr.config = PERF_COUNT_SW_CPU_CLOCK;
		attr.sample_type ^= PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_CALLCHAIN;
		attr.branch_sample_type = 0;
		attr.exclude_callchain_user = attr.exclude_callchain_kernel = 1;
	}
	return sim_syscall(SYS_perf_event_open, (long)&attr, tid, cpu, -1, flags, 0);
}

static long open_event(const struct perf_event_attr *attr, pid_t tid, int cpu, long flags)
{
	const pid_t pid = proc_status_id(tid, "Tgid");
	const int code = pid ? check(attr, tid, cpu) : ESRCH;
	struct sim_event *event = sim_events;
	struct sim_thread *thread;
	int ends[2];

	if (code)
		return fail(code);
	while (event->references)
		MUST(++event < sim_events + SIM_MAX_EVENTS);
	if (pipe2(ends, O_NONBLOCK | (flags & PERF_FLAG_FD_CLOEXEC ? O_CLOEXEC : 0)) != 0)
		return -1;
	*event = (struct sim_event){
		ends[0], ends[1], *attr,           kind_of(attr),
		tid,     cpu,     .references = 1, .is_enabled = !attr->disabled
	};
	owner = getpid();
	sim_now = sim_now ? sim_now : __builtin_ia32_rdtsc();
	/* The tracer's own threads can have events, as in a probe, but are not stepped. */
	if (pid == owner)
		return event->fd;
	thread = sim_add_thread(pid, tid);
	sim_give_event(thread, event);
	sim_follow(thread);
	return event->fd;
}

EXPORT long syscall(long sysno, ...)
{
	va_list arguments;
	long a[6], result;

	va_start(arguments, sysno);
	for (size_t i = 0; i < ARRAY_SIZE(a); i++)
		a[i] = va_arg(arguments, long);
	va_end(arguments);
	if (sysno != SYS_perf_event_open)
		return sim_syscall(sysno, a[0], a[1], a[2], a[3], a[4], a[5]);
	if (getenv("SIMULATED_BY_TIMER"))
		return open_on_kernel(*(struct perf_event_attr *)a[0], (pid_t)a[1], (int)a[2],
				      a[4]);
	pthread_mutex_lock(&sim_lock);
	result = open_event((const void *)a[0], (pid_t)a[1], (int)a[2], a[4]);
	pthread_mutex_unlock(&sim_lock);
	return result;
}

static void *map_file(size_t size, int protection, int fd, off_t offset)
{
	return (void *)sim_syscall(SYS_mmap, 0, (long)size, protection, MAP_SHARED, fd, offset);
}

/* A user may lock perf_event_mlock_kb for each CPU, and RLIMIT_MEMLOCK beyond that, in all. */
static int check_size(size_t size, size_t mapped_size)
{
	const size_t allowance = (size_t)pmu_setting("mlock_kb", 0) * 1024 * sim_cpu_count();
	const size_t total = locked_bytes + mapped_size;
	struct rlimit limit;

	if (size % SIM_PAGE || size & (size - 1))
		return EINVAL;
	MUST(getrlimit(RLIMIT_MEMLOCK, &limit) == 0);
	return total > allowance && total - allowance > limit.rlim_cur ? EPERM : 0;
}

static int add_buffer(struct sim_event *event, size_t size)
{
	const int code = event->buffer || (event->cpu < 0 && event->attr.inherit)
				 ? EINVAL
				 : check_size(size - SIM_PAGE, size);
	struct sim_buffer *buffer;

	if (code)
		return code;
	buffer = event->buffer = calloc(1, sizeof(*buffer));
	MUST(buffer);
	buffer->memory = memfd_create("ring", MFD_CLOEXEC);
	MUST(ftruncate(buffer->memory, (off_t)size) == 0);
	buffer->users = 1;
	buffer->data_size = size - SIM_PAGE;
	buffer->watermark =
		event->attr.watermark ? event->attr.wakeup_watermark : buffer->data_size / 2;
	buffer->control = map_file(size, PROT_READ | PROT_WRITE, buffer->memory, 0);
	buffer->control->cap_user_time_zero = !getenv("SIMULATED_UNSTABLE_TSC");
	buffer->control->time_mult = 1;
	return 0;
}

static int add_aux(struct sim_event *event, size_t size, int protection, size_t offset)
{
	struct sim_buffer *buffer = event->buffer;
	int code;

	if (!buffer || buffer->aux || event->attr.type != SIM_PT_TYPE ||
	    offset < SIM_PAGE + buffer->data_size || offset != buffer->control->aux_offset ||
	    size != buffer->control->aux_size)
		return EINVAL;
	code = check_size(size, size);
	if (code)
		return code;
	MUST(ftruncate(buffer->memory, (off_t)(offset + size)) == 0);
	buffer->aux = map_file(size, PROT_READ | PROT_WRITE, buffer->memory, (off_t)offset);
	buffer->aux_size = size;
	buffer->aux_watermark = event->attr.aux_watermark ? event->attr.aux_watermark : size / 2;
	buffer->overwrites = !(protection & PROT_WRITE);
	return 0;
}

static void *add_mapping(struct sim_event *event, size_t size, int protection, off_t offset)
{
	struct mapping *mapping = mappings;

	while (mapping->event)
		MUST(++mapping < mappings + MAX_MAPPINGS);
	*mapping = (struct mapping){ map_file(size, protection, event->buffer->memory, offset),
				     size, event };
	event->references++;
	locked_bytes += size;
	return mapping->address;
}

EXPORT void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
	struct sim_event *event = lock_event(fd);
	void *memory;
	int code;

	if (!event)
		return (void *)sim_syscall(SYS_mmap, (long)addr, (long)len, prot, flags, fd,
					   offset);
	code = offset ? add_aux(event, len, prot, offset) : add_buffer(event, len);
	memory = code ? (void *)(long)fail(code) : add_mapping(event, len, prot, offset);
	pthread_mutex_unlock(&sim_lock);
	return memory;
}

static int share_buffer(struct sim_event *event, int fd)
{
	const struct sim_event *other = lock_event(fd);

	if (!other)
		return fail(EBADF);
	pthread_mutex_unlock(&sim_lock);
	if (other->cpu != event->cpu || !other->buffer || event->buffer)
		return fail(EINVAL);
	event->buffer = other->buffer;
	event->buffer->users++;
	return 0;
}

EXPORT int ioctl(int fd, unsigned long request, ...)
{
	struct sim_event *event = lock_event(fd);
	va_list arguments;
	int result = 0;
	long argument;

	va_start(arguments, request);
	argument = va_arg(arguments, long);
	va_end(arguments);
	if (!event)
		return (int)sim_syscall(SYS_ioctl, fd, (long)request, argument, 0, 0, 0);
	if (request == PERF_EVENT_IOC_ENABLE)
		event->is_enabled = true;
	else if (request == PERF_EVENT_IOC_DISABLE)
		sim_disable(event);
	else
		result = request == PERF_EVENT_IOC_SET_OUTPUT ? share_buffer(event, (int)argument)
							      : fail(ENOTTY);
	pthread_mutex_unlock(&sim_lock);
	return result;
}

static void release(struct sim_buffer *buffer)
{
	if (!buffer || --buffer->users)
		return;
	if (buffer->aux)
		munmap(buffer->aux, buffer->aux_size);
	munmap(buffer->control, SIM_PAGE + buffer->data_size);
	close(buffer->memory);
	free(buffer);
}

/* Releases the lock too. */
static void drop_reference(struct sim_event *event)
{
	const bool was_last = !--event->references;

	if (was_last) {
		sim_disable(event);
		sim_withdraw_event(event);
		release(event->buffer);
		reset_descriptor(&event->waker);
	}
	pthread_mutex_unlock(&sim_lock);
	if (was_last)
		sim_release_threads();
}

EXPORT int munmap(void *addr, size_t len)
{
	for (struct mapping *mapping = mappings; locked_bytes && mapping < mappings + MAX_MAPPINGS;
	     mapping++) {
		struct sim_event *event = mapping->event;

		if (!event || mapping->address != addr)
			continue;
		pthread_mutex_lock(&sim_lock);
		locked_bytes -= mapping->size;
		mapping->event = NULL;
		drop_reference(event);
	}
	return (int)sim_syscall(SYS_munmap, (long)addr, (long)len, 0, 0, 0, 0);
}

EXPORT int close(int fd)
{
	struct sim_event *event = lock_event(fd);

	if (event) {
		event->fd = -1;
		drop_reference(event);
	}
	return (int)sim_syscall(SYS_close, fd, 0, 0, 0, 0, 0);
}
