/*
 * Single-steps the traced threads. If they have a debugger, its PTRACE_CONT becomes a series of
 * steps that it does not see. If not, a thread of the simulator is their debugger.
 */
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
	STEPS_AT_ONCE = 2000, /* before waitpid returns to a caller that gave WNOHANG */
	SIDEBAND_SIZE = 1 << 16,
	MAX_INSN = 15,
	HARMLESS_SIGNAL = SIGURG, /* ignored by default, but stops a thread under ptrace */
};

#define FOLLOW_OPTIONS                                                                             \
	(PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC)

static pid_t own_tracee; /* the process whose debugger is a thread of the simulator */
static bool has_seized;  /* the host program has used PTRACE_SEIZE, as btplug record does */

static long request(long what, pid_t tid, const void *data)
{
	return sim_syscall(SYS_ptrace, what, tid, 0, (long)data, 0, 0);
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

/* A system call is recorded before it is made, since it may sleep or never return. */
static long step(struct sim_thread *thread, const struct user_regs_struct *registers, long signal)
{
	const uint64_t ip = registers->rip;
	uint8_t code[MAX_INSN] = { 0 };

	if (thread->is_in_call && thread->stops_at_calls)
		return request(PTRACE_SYSCALL, thread->tid, (void *)signal);
	peek(thread->tid, ip, code, sizeof(code));
	thread->ip = ip;
	thread->class =
		signal && signal != HARMLESS_SIGNAL ? INSN_OTHER : classify(code, sizeof(code));
	thread->next_ip = thread->class == INSN_CONDITIONAL ? ip + conditional_size(code) : 0;
	/* This step only completes the system call in which the thread has stopped. */
	thread->is_completing_call = thread->is_in_call;
	thread->is_in_call = false;
	if (!thread->is_completing_call) {
		sim_check_breakpoints(thread);
		if (thread->class == INSN_SYSCALL)
			sim_enter_kernel(thread, registers->rax, registers->rdx);
	}
	thread->is_stepping = thread->class != INSN_SYSCALL || !thread->stops_at_calls;
	return request(thread->is_stepping ? PTRACE_SINGLESTEP : PTRACE_SYSCALL, thread->tid,
		       (void *)signal);
}

static void finish_step(struct sim_thread *thread, const struct user_regs_struct *registers,
			bool entered_handler)
{
	uint64_t top = 0;

	if (thread->class == INSN_CALL || thread->class == INSN_INDIRECT_CALL)
		peek(thread->tid, registers->rsp, &top, sizeof(top));
	/* If the address is unchanged, an instruction with a rep prefix is not finished yet. */
	if (thread->class == INSN_SYSCALL || thread->is_completing_call)
		sim_forward_sideband();
	else if (registers->rip != thread->ip && !entered_handler)
		sim_retire(thread, registers->rip, top);
}

/* Resumes a thread whose stop its debugger does not see. */
static void run_on(struct sim_thread *thread, const struct user_regs_struct *registers, long signal)
{
	if (thread->event_count)
		step(thread, registers, signal);
	else
		request(thread->stops_at_calls ? PTRACE_SYSCALL : PTRACE_CONT, thread->tid,
			(void *)signal);
}

static bool is_inside_call(pid_t tid, int status)
{
	struct __ptrace_syscall_info info = { 0 };

	if (status >> 16)
		return status >> 16 != PTRACE_EVENT_STOP;
	sim_syscall(SYS_ptrace, PTRACE_GET_SYSCALL_INFO, tid, sizeof(info), (long)&info, 0, 0);
	return info.op == PTRACE_SYSCALL_INFO_ENTRY;
}

/* Handles a wait status. Returns true if the debugger must not see it. */
static bool absorb(struct sim_thread *thread, int status)
{
	struct user_regs_struct registers = { 0 };
	siginfo_t info = { 0 };
	const bool stepped = thread->is_stepping && status >> 8 == SIGTRAP && WIFSTOPPED(status) &&
			     request(PTRACE_GETSIGINFO, thread->tid, &info) == 0 &&
			     info.si_code > 0 && info.si_code != SI_KERNEL;

	request(PTRACE_GETREGS, thread->tid, &registers);
	if (stepped)
		finish_step(thread, &registers, info.si_code == SIGTRAP);
	thread->is_stepping = false;
	if (stepped && thread->runs_free) {
		run_on(thread, &registers, 0);
		return true;
	}
	sim_deschedule(thread);
	sim_forward_sideband();
	if (!WIFSTOPPED(status)) {
		sim_remove_thread(thread);
		return false;
	}
	thread->is_in_call = is_inside_call(thread->tid, status);
	if (!thread->is_detached)
		return false;
	thread->runs_free = true;
	run_on(thread, &registers, status >> 16 ? 0 : WSTOPSIG(status));
	return true;
}

/* A new thread can report its first stop before its parent has reported the fork. */
static struct sim_thread *find_or_adopt(pid_t tid)
{
	if (!sim_find_thread(tid))
		sim_forward_sideband();
	return sim_find_thread(tid);
}

EXPORT pid_t waitpid(pid_t pid, int *stat_loc, int options)
{
	bool is_due = false; /* a step that cannot sleep is under way, so wait for it */

	for (unsigned steps = 0; steps < STEPS_AT_ONCE || !(options & WNOHANG); steps++) {
		int status;
		const pid_t tid = wait4(pid, &status, is_due ? options & ~WNOHANG : options, NULL);
		struct sim_thread *thread;
		bool absorbed;

		if (tid <= 0)
			return tid;
		pthread_mutex_lock(&sim_lock);
		thread = find_or_adopt(tid);
		absorbed = thread && absorb(thread, status);
		is_due = absorbed && thread->is_stepping && thread->class != INSN_SYSCALL &&
			 !thread->is_completing_call;
		pthread_mutex_unlock(&sim_lock);
		if (!absorbed && stat_loc)
			*stat_loc = status;
		if (!absorbed)
			return tid;
	}
	return 0;
}

/* Returns false if the request is not the simulator's concern. */
static bool resume(enum __ptrace_request what, pid_t tid, long signal, long *result)
{
	struct user_regs_struct registers;
	struct sim_thread *thread;
	bool is_traced;

	pthread_mutex_lock(&sim_lock);
	sim_forward_sideband();
	thread = sim_find_thread(tid);
	is_traced = thread && thread->event_count && request(PTRACE_GETREGS, tid, &registers) == 0;
	if (is_traced) {
		thread->runs_free = what != PTRACE_SINGLESTEP;
		thread->stops_at_calls = what == PTRACE_SYSCALL;
		/*
		 * The thread stays under ptrace, and is stepped whenever its parent calls waitpid.
		 */
		thread->is_detached = what == PTRACE_DETACH;
		if (thread->is_detached)
			request(PTRACE_SETOPTIONS, tid, (void *)FOLLOW_OPTIONS);
		*result = step(thread, &registers, signal);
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
	has_seized |= __request == PTRACE_SEIZE;
	if ((__request == PTRACE_CONT || __request == PTRACE_SINGLESTEP ||
	     __request == PTRACE_SYSCALL || (__request == PTRACE_DETACH && has_seized)) &&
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
	MUST(request(PTRACE_SEIZE, seizing, (void *)FOLLOW_OPTIONS) == 0);
	for (pid_t tid; (tid = waitpid(-1, &status, __WALL | __WNOTHREAD)) > 0;)
		if (WIFSTOPPED(status))
			ptrace(PTRACE_CONT, tid, NULL, (long)(status >> 16 ? 0 : WSTOPSIG(status)));
	return NULL;
}

void sim_follow(const struct sim_thread *thread)
{
	pthread_t debugger;

	if (!proc_status_id(thread->tid, "TracerPid")) {
		own_tracee = thread->pid;
		MUST(!pthread_create(&debugger, NULL, debug, (void *)(long)thread->tid));
		pthread_detach(debugger);
		while (!proc_status_id(thread->tid, "TracerPid"))
			usleep(100);
	}
	if (thread->pid == own_tracee && thread->event_count == 1)
		tgkill(thread->pid, thread->tid, HARMLESS_SIGNAL);
}

/* If the host exited in the middle of a step, the thread would die of that step's SIGTRAP. */
void sim_release_threads(void)
{
	for (bool waiting = own_tracee; waiting; usleep(1000)) {
		waiting = false;
		pthread_mutex_lock(&sim_lock);
		each_thread(thread)
		{
			if (thread->pid == own_tracee && thread->is_stepping &&
			    !thread->event_count)
				waiting |= tgkill(own_tracee, thread->tid, HARMLESS_SIGNAL) == 0;
		}
		pthread_mutex_unlock(&sim_lock);
	}
}
