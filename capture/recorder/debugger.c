#include "capture/recorder/debugger.h"

#include "capture/recorder/endings.h"
#include "capture/recorder/halt.h"
#include "capture/recorder/instrument.h"
#include "capture/recorder/link.h"
#include "capture/recorder/patches.h"
#include "capture/recorder/spool.h"
#include "capture/recorder/steps.h"
#include "capture/recorder/threads.h"
#include "capture/recorder/values.h"
#include "capture/recorder/watch.h"

enum {
	COMMON_REGISTER_BYTES = 536, /* up to mxcsr */
	/* Valgrind's headers lack these constants. */
	SOCKET_SEQPACKET = 5,
	PASS_CREDENTIALS = 16,
};

enum {
	DEBUGGERS_END,
	CHILDS_END
};

void __real_vgPlain_client_syscall(ThreadId id, UInt reason);
void __wrap_vgPlain_client_syscall(ThreadId id, UInt reason);
void __real_server_main(void);
void __wrap_server_main(void);
void __real_registers_to_string(char *hex);
void __wrap_registers_to_string(char *hex);
Bool __real_vgPlain_gdbserver_point(PointKind kind, Bool insert, Addr address, Int size);
Bool __wrap_vgPlain_gdbserver_point(PointKind kind, Bool insert, Addr address, Int size);
Bool __real_vgPlain_translate(ThreadId id, Addr address, Bool debugging, Int verbosity,
			      ULong blocks, Bool redirects);
Bool __wrap_vgPlain_translate(ThreadId id, Addr address, Bool debugging, Int verbosity,
			      ULong blocks, Bool redirects);

static OSet *breakpoints; /* NULL without a debugger */
static bool is_watching;  /* all code is translated for watchpoints */
static bool is_exact;     /* the current block is one instruction that GDB may stop at */

/* The link for the child of a fork, from just before the fork until the stop that reports it. */
static Int fork_link[2] = { -1, -1 };
static bool has_forked;   /* the current system call has forked, and this process is to stop */
static bool is_fork_stop; /* the coming stop is the parent's */

static OSet *no_breakpoints(void)
{
	return VG_(OSetWord_Create)(VG_(malloc), "btplug.breakpoints", VG_(free));
}

static void close_fork_end(size_t end)
{
	if (fork_link[end] >= 0)
		VG_(close)(fork_link[end]);
	fork_link[end] = -1;
}

/* The credentials in the child's messages give its pid as the debugger's namespace has it. */
static void before_fork(ThreadId id UNUSED)
{
	const Int on = 1;

	if (!link_is_attached() || sr_isError(system_call(__NR_socketpair, VKI_AF_UNIX,
							  SOCKET_SEQPACKET, 0, (UWord)fork_link)))
		return;
	fork_link[DEBUGGERS_END] = VG_(safe_fd)(fork_link[DEBUGGERS_END]);
	fork_link[CHILDS_END] = VG_(safe_fd)(fork_link[CHILDS_END]);
	VG_(do_syscall)
	(__NR_setsockopt, (RegWord)fork_link[DEBUGGERS_END], VKI_SOL_SOCKET, PASS_CREDENTIALS,
	 (RegWord)&on, sizeof(on), 0, 0, 0);
}

static void in_parent(ThreadId id UNUSED)
{
	has_forked = link_is_attached();
}

/* The gdbserver starts afresh in the child, without breakpoints. */
static void in_child(ThreadId id UNUSED)
{
	VG_(OSetWord_Destroy)(breakpoints);
	breakpoints = no_breakpoints();
	link_forked(fork_link[CHILDS_END]);
	has_forked = fork_link[CHILDS_END] >= 0;
	fork_link[CHILDS_END] = -1;
	close_fork_end(DEBUGGERS_END);
}

void debugger_init(void)
{
	if (!spool_debugger())
		return;
	link_open();
	breakpoints = no_breakpoints();
	watch_init();
	VG_(atfork)(before_fork, in_parent, in_child);
}

/*
 * Both processes stop after a fork, once the system call is complete. The parent of a vfork would
 * wait in the kernel for a child that waits for GDB, so a vfork becomes a fork. Valgrind gives the
 * child memory of its own in either case.
 */
void __wrap_vgPlain_client_syscall(ThreadId id, UInt reason)
{
	const UWord number = guest_register(id, GUEST_OFFSET(RAX));
	const UWord flags = guest_register(id, GUEST_OFFSET(RDI));
	const bool is_vfork =
		number == __NR_clone && (flags & VKI_CLONE_VFORK) && link_is_attached();

	if (is_vfork)
		set_guest_register(id, GUEST_OFFSET(RDI),
				   flags & ~(UWord)(VKI_CLONE_VFORK | VKI_CLONE_VM));
	__real_vgPlain_client_syscall(id, reason);
	if (!breakpoints)
		return;
	if (is_vfork)
		set_guest_register(id, GUEST_OFFSET(RDI), flags);
	halt_after_syscall(id, number);
	close_fork_end(CHILDS_END);
	if (has_forked) {
		has_forked = false;
		is_fork_stop = fork_link[DEBUGGERS_END] >= 0;
		link_attach();
		VG_(force_vgdb_poll)();
		VG_(gdbserver)(id);
	}
	close_fork_end(DEBUGGERS_END);
}

static void begin_stop(Int signal)
{
	if (halt_begin_stop()) {
		link_begin_stop((struct link_header){ .kind = LINK_HALTED }, -1);
	} else if (is_fork_stop) {
		link_begin_stop((struct link_header){ .kind = LINK_FORKED },
				fork_link[DEBUGGERS_END]);
		fork_link[DEBUGGERS_END] = -1;
		is_fork_stop = false;
	} else {
		link_begin_stop((struct link_header){ LINK_STOPPED, signal }, -1);
	}
	spool_note_stop(signal, threads_is_in_call());
}

/* server_main talks to GDB for as long as the program is stopped. */
void __wrap_server_main(void)
{
	vki_siginfo_t signal;
	bool is_signal_in_history;

	/* Valgrind would wait for a debugger at a fatal signal or a caught system call. */
	if (!link_is_attached())
		return;
	threads_flush_for_stop();
	values_debugger_stops();
	gdbserver_pending_signal_to_report(&signal);
	is_signal_in_history = signal.si_signo && !threads_is_in_call();
	if (is_signal_in_history)
		endings_note_stop(signal.si_signo);
	begin_stop(signal.si_signo);
	__real_server_main();
	if (is_signal_in_history)
		endings_note_resume();
	steps_resume();
	values_debugger_resumes();
	threads_follow_debugger();
	if (is_watching == watch_is_needed())
		return;
	is_watching = !is_watching;
	VG_(discard_translations)(0, ~(ULong)0, "btplug.watch");
}

/* A GDB built without XML cannot learn of the AVX registers, and rejects a reply with them. */
void __wrap_registers_to_string(char *hex)
{
	__real_registers_to_string(hex);
	if (spool_debugger_lacks_xml())
		hex[2 * (size_t)COMMON_REGISTER_BYTES] = '\0';
}

Bool __wrap_vgPlain_gdbserver_point(PointKind kind, Bool insert, Addr address, Int size)
{
	if (breakpoints && kind <= hardware_breakpoint) {
		VG_(OSetWord_Remove)(breakpoints, address);
		if (insert)
			VG_(OSetWord_Insert)(breakpoints, address);
	}
	return __real_vgPlain_gdbserver_point(kind, insert, address, size);
}

/*
 * Returns how many instructions from `address` are sure to lie before the next breakpoint,
 * whatever their lengths. Returns 0 if GDB may stop at the first instruction.
 */
static Int insns_before_breakpoint(Addr address)
{
	UWord next;

	if (is_watching || valgrind_single_stepping())
		return 0;
	VG_(OSetWord_ResetIter)(breakpoints);
	while (VG_(OSetWord_Next)(breakpoints, &next))
		if (next >= address)
			return (Int)VG_MIN((next - address + MAX_INSN_SIZE - 1) / MAX_INSN_SIZE,
					   INSNS_PER_BLOCK);
	return INSNS_PER_BLOCK;
}

Bool __wrap_vgPlain_translate(ThreadId id, Addr address, Bool debugging, Int verbosity,
			      ULong blocks, Bool redirects)
{
	const Int insns = breakpoints ? insns_before_breakpoint(address) : INSNS_PER_BLOCK;

	is_exact = !insns;
	/* Valgrind's first translation copies clo_vex_control to vex_control. */
	vex_control.guest_max_insns = VG_(clo_vex_control).guest_max_insns = VG_MAX(insns, 1);
	patches_before_translation(address, (SizeT)INSNS_PER_BLOCK * MAX_INSN_SIZE);
	return __real_vgPlain_translate(id, address, debugging, verbosity, blocks, redirects);
}

/*
 * Every single-instruction block gets the checks, even while no watchpoint is set: one that is
 * set at a stop must see the current instruction, which has been translated already.
 */
IRSB *debugger_instrument(IRSB *block)
{
	return is_exact ? steps_instrument(watch_instrument(block)) : block;
}
