/* The system calls on events, with the kernel's reasons to refuse them. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <support/util.h>

#include "capture/common/records.h"
#include "tests/pmu/simulator.h"

pthread_mutex_t sim_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
struct sim_event sim_events[SIM_MAX_EVENTS];
static pid_t owner; /* a child that it forks has no events */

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

/* The mock sysfs has the settings too. */
EXPORT FILE *fopen(const char *filename, const char *modes)
{
	FILE *(*real)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");
	char path[PATH_MAX];

	if (!starts_with(filename, "/proc/sys/kernel/perf_event_") || !getenv("SYSFS_PATH"))
		return real(filename, modes);
	snprintf(path, sizeof(path), "%s/%s", getenv("SYSFS_PATH"), base_name(filename));
	return real(access(path, F_OK) ? filename : path, modes);
}

/* Takes the lock if there is such an event. */
static struct sim_event *lock_event(int fd)
{
	if (!owner || fd < 0 || owner != getpid())
		return NULL;
	pthread_mutex_lock(&sim_lock);
	for (struct sim_event *event = sim_events; event < sim_events + SIM_MAX_EVENTS; event++)
		if (event->is_open && event->fd == fd)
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

static int check(const struct perf_event_attr *attr, int cpu)
{
	if (pmu_setting("paranoid", 0) > (attr->exclude_kernel ? 2 : 1))
		return EACCES;
	if (attr->inherit_thread && getenv("SIMULATED_OLD_KERNEL"))
		return EINVAL;
	if (attr->type == SIM_PT_TYPE)
		return getenv("SIMULATED_BUSY_PT") ? EBUSY : check_pt(attr);
	return check_sampler(attr, cpu);
}

/* The real kernel's timer in place of cycles. An empty call chain looks like an empty stack. */
static long open_on_kernel(struct perf_event_attr attr, pid_t tid, int cpu, long flags)
{
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_CPU_CLOCK;
	attr.sample_type ^= PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_CALLCHAIN;
	attr.branch_sample_type = 0;
	attr.exclude_callchain_user = attr.exclude_callchain_kernel = 1;
	return sim_syscall(SYS_perf_event_open, (long)&attr, tid, cpu, -1, flags, 0);
}

static long open_event(const struct perf_event_attr *attr, pid_t tid, int cpu, long flags)
{
	struct sim_event *event = sim_events;
	int code = check(attr, cpu), ends[2];

	if (code || (code = sim_follow(tid)))
		return fail(code);
	while (event->is_open)
		MUST(++event < sim_events + SIM_MAX_EVENTS);
	if (pipe2(ends, O_NONBLOCK | (flags & PERF_FLAG_FD_CLOEXEC ? O_CLOEXEC : 0)) != 0)
		return -1;
	*event = (struct sim_event){
		ends[0], ends[1], *attr, tid, cpu, .is_open = true, .is_enabled = !attr->disabled
	};
	owner = getpid();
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

static int check_size(size_t size, size_t in_all)
{
	if (size % SIM_PAGE || size & (size - 1))
		return EINVAL;
	return in_all >> 10 > (size_t)pmu_setting("mlock_kb", 0) ? EPERM : 0;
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
	code = check_size(size, offset + size);
	if (code)
		return code;
	MUST(ftruncate(buffer->memory, (off_t)(offset + size)) == 0);
	buffer->aux = map_file(size, PROT_READ | PROT_WRITE, buffer->memory, (off_t)offset);
	buffer->aux_size = size;
	buffer->overwrites = !(protection & PROT_WRITE);
	return 0;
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
	memory = code ? (void *)(long)fail(code)
		      : map_file(len, prot, event->buffer->memory, offset);
	pthread_mutex_unlock(&sim_lock);
	return memory;
}

static void disable(struct sim_event *event)
{
	struct sim_thread *thread = event->buffer ? event->buffer->running : NULL;

	event->is_enabled = false;
	if (thread && thread->on == event)
		sim_deschedule(thread);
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
		disable(event);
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

EXPORT int close(int fd)
{
	struct sim_event *event = lock_event(fd);

	if (event) {
		disable(event);
		event->is_open = false;
		release(event->buffer);
		close_descriptor(&event->waker);
		pthread_mutex_unlock(&sim_lock);
		sim_release_threads();
	}
	return (int)sim_syscall(SYS_close, fd, 0, 0, 0, 0, 0);
}
