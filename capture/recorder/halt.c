#include "capture/recorder/halt.h"

#include "capture/recorder/link.h"

enum {
	QUEUED = -1,       /* SI_QUEUE */
	ABSOLUTE_TIME = 1, /* TIMER_ABSTIME */
};

typedef void signal_handler(Int signal, vki_siginfo_t *info, struct vki_ucontext *context);

int __wrap_remote_desc_activity(const char *who);
Bool __real_vgPlain_gdbserver_report_signal(vki_siginfo_t *info, ThreadId id);
Bool __wrap_vgPlain_gdbserver_report_signal(vki_siginfo_t *info, ThreadId id);

/* The syscall instruction with which Valgrind makes blocking calls, and the address after it. */
extern const Addr ML_(blksys_restart), ML_(blksys_complete);
extern ThreadId vgdb_interrupted_tid; /* the thread to report, if no thread is running */

Int VG_(sigaction)(Int signal, const vki_sigaction_toK_t *wanted, vki_sigaction_fromK_t *old);
ThreadId VG_(lwpid_to_vgtid)(Int lwpid);
void VG_(acquire_BigLock_LL)(const HChar *who);
void VG_(release_BigLock_LL)(const HChar *who);

static signal_handler *valgrinds_handler;
static bool is_halting;

static bool is_wake_signal(const vki_siginfo_t *info)
{
	return info->si_signo == LINK_WAKE_SIGNAL && info->si_code == QUEUED &&
	       info->_sifields._rt._sigval.sival_int == LINK_WAKE_VALUE;
}

/* The scheduler enters the gdbserver if this returns 1. */
int __wrap_remote_desc_activity(const char *who UNUSED)
{
	is_halting = link_wants_halt();
	return is_halting;
}

/* The scheduler may pick up a wake signal that came late. Returning false discards it. */
Bool __wrap_vgPlain_gdbserver_report_signal(vki_siginfo_t *info, ThreadId id)
{
	if (!is_wake_signal(info))
		return __real_vgPlain_gdbserver_report_signal(info, id);
	VG_(force_vgdb_poll)();
	return False;
}

/* Returns whether a signal for the program is about to interrupt the system call anyway. */
static bool has_signal_to_deliver(const vki_sigset_t *blocked)
{
	UWord pending = 0;

	system_call(__NR_rt_sigpending, (UWord)&pending, sizeof(pending), 0, 0);
	pending &= ~blocked->sig[0];
	for (Int signal = 1; signal < LINK_WAKE_SIGNAL; signal++) {
		vki_sigaction_fromK_t action;

		if ((pending >> (signal - 1) & 1) && VG_(sigaction)(signal, NULL, &action) == 0 &&
		    action.ksa_handler != VKI_SIG_DFL && action.ksa_handler != VKI_SIG_IGN)
			return true;
	}
	return false;
}

/* After any handler, the kernel fails calls such as poll and nanosleep with EINTR. */
static void restart_syscall(ThreadId id, struct vki_ucontext *context)
{
	struct vki_sigcontext *registers = &context->uc_mcontext;

	if (registers->rip != ML_(blksys_complete) || registers->rax != (UWord)-VKI_EINTR ||
	    has_signal_to_deliver(&context->uc_sigmask))
		return;
	registers->rip = ML_(blksys_restart);
	registers->rax = guest_register(id, GUEST_OFFSET(RAX));
	/* A sleep goes on with the time that remains, if the program has asked for that. */
	if (registers->rax == __NR_nanosleep && registers->rsi)
		registers->rdi = registers->rsi;
	if (registers->rax == __NR_clock_nanosleep && registers->r10 &&
	    !(registers->rsi & ABSOLUTE_TIME))
		registers->rdx = registers->r10;
}

/*
 * Valgrind unblocks signals only around a blocking system call, so this thread holds no lock. The
 * low-level lock keeps the other threads out, and leaves this one marked as being in its call.
 */
static void on_signal(Int signal, vki_siginfo_t *info, struct vki_ucontext *context)
{
	const ThreadId id = VG_(lwpid_to_vgtid)(VG_(gettid)());

	if (!is_wake_signal(info)) {
		valgrinds_handler(signal, info, context);
		return;
	}
	VG_(acquire_BigLock_LL)("btplug.halt");
	is_halting = link_wants_halt();
	if (is_halting) {
		vgdb_interrupted_tid = id;
		VG_(gdbserver)(id);
		vgdb_interrupted_tid = 0;
	}
	VG_(release_BigLock_LL)("btplug.halt");
	restart_syscall(id, context);
}

/* Valgrind sets up its own handlers after the tool has started, but before the first stop. */
static void install_handler(void)
{
	vki_sigaction_toK_t action;

	VG_(sigaction)(LINK_WAKE_SIGNAL, NULL, &action);
	valgrinds_handler = (signal_handler *)(Addr)action.ksa_handler;
	action.ksa_handler = (__vki_sighandler_t)(Addr)on_signal;
	VG_(sigaction)(LINK_WAKE_SIGNAL, &action, NULL);
}

bool halt_begin_stop(void)
{
	const bool was_halting = is_halting;

	if (!valgrinds_handler)
		install_handler();
	is_halting = false;
	return was_halting;
}

/* sigtimedwait also fails with EINTR after a stop under a native debugger. */
void halt_after_syscall(ThreadId id, UWord number)
{
	if (number != __NR_rt_sigtimedwait ||
	    guest_register(id, GUEST_OFFSET(RAX)) != LINK_WAKE_SIGNAL)
		return;
	set_guest_register(id, GUEST_OFFSET(RAX), (UWord)-VKI_EINTR);
	VG_(force_vgdb_poll)();
}
