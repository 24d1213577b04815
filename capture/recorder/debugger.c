#include "capture/recorder/debugger.h"

#include "capture/recorder/instrument.h"
#include "capture/recorder/patches.h"
#include "capture/recorder/spool.h"
#include "capture/recorder/threads.h"
#include "capture/recorder/values.h"
#include "capture/recorder/watch.h"

enum {
	COMMON_REGISTER_BYTES = 536, /* up to mxcsr */
};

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

static void lose_debugger(ThreadId id UNUSED)
{
	breakpoints = NULL;
}

void debugger_init(void)
{
	const int32_t debugger = spool_debugger();

	if (!debugger)
		return;
	VG_(prctl)(VKI_PR_SET_PDEATHSIG, VKI_SIGKILL, 0, 0, 0);
	if (VG_(getppid)() != debugger)
		VG_(exit)(1);
	breakpoints = VG_(OSetWord_Create)(VG_(malloc), "btplug.breakpoints", VG_(free));
	watch_init();
	VG_(atfork)(NULL, NULL, lose_debugger);
}

/*
 * Returns the signal that the program is stopping for, or 0. The only input that GDB sends to a
 * running program is a Ctrl-C. The gdbserver would report it as a trap, or as a breakpoint that
 * it coincides with, and GDB might then resume the program. So pending input becomes a SIGINT.
 */
static int32_t stop_signal(void)
{
	vki_siginfo_t signal;

	gdbserver_pending_signal_to_report(&signal);
	if (!signal.si_signo && remote_connected() && remote_desc_activity("btplug") == 1)
		gdbserver_signal_encountered(&(vki_siginfo_t){ .si_signo = VKI_SIGINT });
	return signal.si_signo;
}

/* server_main talks to GDB for as long as the program is stopped. */
void __wrap_server_main(void)
{
	threads_flush_for_stop();
	values_debugger_stops();
	spool_note_stop(stop_signal(), threads_is_in_call());
	__real_server_main();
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
	return is_exact ? watch_instrument(block) : block;
}
