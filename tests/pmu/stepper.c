/* Turns a debugger's "continue" into single steps that it does not see, or is that debugger. */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <support/util.h>

#include "tests/pmu/simulator.h"

enum {
	STEPS_AT_ONCE = 2000, /* before a caller that will not wait gets a turn */
	SIDEBAND_SIZE = 1 << 16,
	MAX_INSN = 15,
	HARMLESS_SIGNAL = SIGURG, /* ignored, but a tracer sees it */
};

static struct sim_thread threads[SIM_MAX_THREADS];
static pid_t seized; /* the process that has no debugger but this one */

#define each_thread(thread)                                                                        \
	for (struct sim_thread * (thread) = threads; (thread) < threads + SIM_MAX_THREADS;         \
	     (thread)++)

static long request(long what, pid_t tid, const void *data)
{
	return sim_syscall(SYS_ptrace, what, tid, 0, (long)data, 0, 0);
}

static struct sim_thread *find_thread(pid_t tid)
{
	each_thread(thread) if (thread->tid == tid) return thread;
	return NULL;
}

static void add_thread(pid_t pid, pid_t tid, pid_t root)
{
	const struct perf_event_attr attr = {
		PERF_TYPE_SOFTWARE,  sizeof(attr),   PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1, .mmap = 1,      .mmap2 = 1,
		.comm = 1,           .comm_exec = 1, .task = 1,
	};
	struct sim_thread *thread = find_thread(tid);

	if (thread) {
		thread->root = root;
		return;
	}
	thread = find_thread(0);
	MUST(thread);
	*thread = (struct sim_thread){ pid, tid, root, .turns = SIM_MAX_EVENTS - 1 };
	thread->sideband_fd = (int)sim_syscall(SYS_perf_event_open, (long)&attr, tid, -1, -1,
					       PERF_FLAG_FD_CLOEXEC, 0);
	MUST(ring_map(&thread->sideband, thread->sideband_fd,
		      (struct ring_shape){ .data_size = SIDEBAND_SIZE }));
}

static void forward(void *context, struct perf_event_header *record)
{
	struct sim_thread *thread = context;
	struct sim_event *event = sim_next_event(thread);
	const pid_t *ids = (const pid_t *)(record + 1); /* of a fork: process, parent, thread */

	if (!event)
		return;
	sim_emit(event, thread, record->type, record->misc, record + 1,
		 record->size - sizeof(*record));
	if (record->type == PERF_RECORD_FORK && ids[0] == thread->pid && event->attr.inherit)
		add_thread(thread->pid, ids[2], thread->root);
}

static void forward_sideband(void)
{
	each_thread(thread) if (thread->tid) ring_drain(&thread->sideband, forward, thread);
}

static bool has_events(const struct sim_thread *thread)
{
	for (size_t i = 0; i < SIM_MAX_EVENTS; i++)
		if (sim_events[i].is_open && sim_events[i].tid == thread->root)
			return true;
	return false;
}

static void remove_thread(struct sim_thread *gone)
{
	const pid_t root = gone->root;

	ring_unmap(&gone->sideband);
	close(gone->sideband_fd);
	*gone = (struct sim_thread){ 0 };
	each_thread(thread) if (thread->root == root) return;
	for (struct sim_event *event = sim_events; event < sim_events + SIM_MAX_EVENTS; event++) {
		if (!event->is_open || event->tid != root)
			continue;
		close(event->waker);
		event->waker = -1;
	}
}

static void peek(pid_t tid, uint64_t address, void *copy, size_t size)
{
	process_vm_readv(tid, &(struct iovec){ copy, size }, 1,
			 &(struct iovec){ (void *)address, size }, 1, 0);
}

static size_t conditional_size(const uint8_t *code)
{
	size_t prefixes = 0;

	while (code[prefixes] != 0x0f && (code[prefixes] & 0xf0) != 0x70 &&
	       (code[prefixes] & 0xf0) != 0xe0)
		prefixes++;
	return prefixes + (code[prefixes] == 0x0f ? 6 : 2);
}

/* A system call counts at once, since it may sleep, or never return. */
static long step(struct sim_thread *thread, uint64_t ip, long signal)
{
	uint8_t code[MAX_INSN] = { 0 };

	peek(thread->tid, ip, code, sizeof(code));
	thread->ip = ip;
	thread->class =
		signal && signal != HARMLESS_SIGNAL ? INSN_OTHER : classify(code, sizeof(code));
	thread->next_ip = thread->class == INSN_CONDITIONAL ? ip + conditional_size(code) : 0;
	thread->is_stepping = true;
	if (thread->class == INSN_SYSCALL)
		sim_retire(thread, ip, 0);
	return request(PTRACE_SINGLESTEP, thread->tid, (void *)signal);
}

static uint64_t finish_step(struct sim_thread *thread, bool entered_handler)
{
	struct user_regs_struct registers = { 0 };
	uint64_t top = 0;

	request(PTRACE_GETREGS, thread->tid, &registers);
	if (thread->class == INSN_CALL || thread->class == INSN_INDIRECT_CALL)
		peek(thread->tid, registers.rsp, &top, sizeof(top));
	/* An instruction with rep, or a system call that starts again, is not done yet. */
	if (thread->class == INSN_SYSCALL)
		forward_sideband();
	else if (registers.rip != thread->ip && !entered_handler)
		sim_retire(thread, registers.rip, top);
	return registers.rip;
}

/* Whether the status is none of the debugger's business. */
static bool absorb(struct sim_thread *thread, int status)
{
	siginfo_t info = { 0 };
	const bool stepped = thread->is_stepping && status >> 8 == SIGTRAP && WIFSTOPPED(status) &&
			     request(PTRACE_GETSIGINFO, thread->tid, &info) == 0 &&
			     info.si_code > 0 && info.si_code != SI_KERNEL;
	const uint64_t ip = stepped ? finish_step(thread, info.si_code == SIGTRAP) : 0;

	thread->is_stepping = false;
	if (stepped && thread->runs_free) {
		if (has_events(thread))
			step(thread, ip, 0);
		else
			request(PTRACE_CONT, thread->tid, NULL);
		return true;
	}
	sim_deschedule(thread);
	forward_sideband();
	if (!WIFSTOPPED(status))
		remove_thread(thread);
	return false;
}

EXPORT pid_t waitpid(pid_t pid, int *stat_loc, int options)
{
	bool is_due = false; /* a step that cannot sleep is under way */

	for (unsigned steps = 0; steps < STEPS_AT_ONCE || !(options & WNOHANG); steps++) {
		int status;
		const pid_t tid = wait4(pid, &status, is_due ? options & ~WNOHANG : options, NULL);
		struct sim_thread *thread;
		bool absorbed;

		if (tid <= 0)
			return tid;
		pthread_mutex_lock(&sim_lock);
		thread = find_thread(tid);
		absorbed = thread && absorb(thread, status);
		is_due = absorbed && thread->is_stepping && thread->class != INSN_SYSCALL;
		pthread_mutex_unlock(&sim_lock);
		if (!absorbed && stat_loc)
			*stat_loc = status;
		if (!absorbed)
			return tid;
	}
	return 0;
}

static bool resume(enum __ptrace_request what, pid_t tid, long signal, long *result)
{
	struct user_regs_struct registers;
	struct sim_thread *thread;
	bool is_traced;

	pthread_mutex_lock(&sim_lock);
	forward_sideband();
	thread = find_thread(tid);
	is_traced = thread && has_events(thread) && request(PTRACE_GETREGS, tid, &registers) == 0;
	if (is_traced) {
		thread->runs_free = what == PTRACE_CONT;
		*result = step(thread, registers.rip, signal);
	}
	pthread_mutex_unlock(&sim_lock);
	return is_traced;
}

EXPORT long ptrace(enum __ptrace_request __request, ...)
{
	long (*real)(enum __ptrace_request, ...) = dlsym(RTLD_NEXT, "ptrace");
	void *address, *data;
	va_list arguments;
	long result;
	pid_t tid;

	va_start(arguments, __request);
	tid = va_arg(arguments, pid_t);
	address = va_arg(arguments, void *);
	data = va_arg(arguments, void *);
	va_end(arguments);
	if ((__request == PTRACE_CONT || __request == PTRACE_SINGLESTEP) &&
	    resume(__request, tid, (int)(long)data, &result))
		return result;
	return real(__request, tid, address, data);
}

/* Only the thread that has seized another may step it. */
static void *debug(void *first)
{
	const pid_t seizing = (pid_t)(long)first;
	sigset_t all;
	int status;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	MUST(request(PTRACE_SEIZE, seizing, (void *)(PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC)) ==
	     0);
	for (pid_t tid; (tid = waitpid(-1, &status, __WALL | __WNOTHREAD)) > 0;)
		if (WIFSTOPPED(status))
			ptrace(PTRACE_CONT, tid, NULL, (long)(status >> 16 ? 0 : WSTOPSIG(status)));
	return NULL;
}

int sim_follow(pid_t tid)
{
	const pid_t pid = proc_status_id(tid, "Tgid");
	pthread_t debugger;

	if (!pid)
		return ESRCH;
	if (pid == getpid())
		return 0;
	add_thread(pid, tid, tid);
	if (!proc_status_id(tid, "TracerPid")) {
		seized = pid;
		MUST(!pthread_create(&debugger, NULL, debug, (void *)(long)tid));
		pthread_detach(debugger);
		while (!proc_status_id(tid, "TracerPid"))
			usleep(100);
	}
	if (pid == seized)
		tgkill(pid, tid, HARMLESS_SIGNAL);
	return 0;
}

/* One that is left in the middle of a step would die of its trap. */
void sim_release_threads(void)
{
	for (bool waiting = true; waiting; usleep(1000)) {
		waiting = false;
		pthread_mutex_lock(&sim_lock);
		each_thread(thread) if (thread->pid == seized && thread->is_stepping &&
					!has_events(thread)) waiting |=
			tgkill(seized, thread->tid, HARMLESS_SIGNAL) == 0;
		pthread_mutex_unlock(&sim_lock);
	}
}
