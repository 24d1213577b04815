#include "capture/recorder/endings.h"

#include <stdarg.h>

#include "capture/recorder/spool.h"
#include "capture/recorder/threads.h"
#include "capture/recorder/values.h"

enum {
	MAX_COMMAND = 1024,
	MAX_DETAIL = 512,
	CHILD_EXITED = 1, /* CLD_EXITED, CLD_KILLED and CLD_DUMPED */
	CHILD_DUMPED = 3,
};

void __real_vgPlain_client_exit(Int status);
void __wrap_vgPlain_client_exit(Int status);
void __real_vgPlain_kill_self(Int signal);
void __wrap_vgPlain_kill_self(Int signal);
_Noreturn void __real_vgPlain_exit(Int status);
_Noreturn void __wrap_vgPlain_exit(Int status);
_Noreturn void __wrap_vgPlain_core_panic(const HChar *message);
_Noreturn void __wrap_vgPlain_core_panic_at(const HChar *message, const void *registers);
_Noreturn void __wrap_vgPlain_assert_fail(Bool is_core, const HChar *condition, const HChar *file,
					  Int line, const HChar *function, const HChar *format,
					  ...);
_Noreturn void __wrap_vgPlain_out_of_memory_NORETURN(const HChar *who, SizeT size);
ThreadId __real_vgPlain_alloc_ThreadState(void);
ThreadId __wrap_vgPlain_alloc_ThreadState(void);

static Addr unknown_insn;

static void append_word(char command[MAX_COMMAND], const HChar *word)
{
	const SizeT used = VG_(strlen)(command);
	const bool needs_quotes = !word[0] || VG_(strpbrk)(word, " \t\n");

	VG_(snprintf)
	(command + used, (Int)(MAX_COMMAND - used), needs_quotes ? "%s'%s'" : "%s%s",
	 used ? " " : "", word);
	if (VG_(strlen)(command) == MAX_COMMAND - 1)
		VG_(strcpy)(command + MAX_COMMAND - sizeof("..."), "...");
}

void endings_note_command(const HChar *program, const HChar *const *arguments)
{
	char command[MAX_COMMAND] = "";

	append_word(command, program);
	for (; arguments && *arguments; arguments++)
		append_word(command, *arguments);
	spool_write(spool_entry_now(SPOOL_COMMAND), command);
}

void endings_init(void)
{
	char command[MAX_COMMAND] = "";

	append_word(command, VG_(args_the_exename));
	for (Word i = 0; i < VG_(sizeXA)(VG_(args_for_client)); i++)
		append_word(command, *(HChar **)VG_(indexXA)(VG_(args_for_client), i));
	spool_write(spool_entry_now(SPOOL_COMMAND), command);
}

static void report_end(enum spool_end_kind how, Int code, const char *detail)
{
	struct spool_entry entry;

	if (!spool_is_recording())
		return;
	entry = spool_entry_now(SPOOL_END);
	entry.end = (struct spool_end){ how, code,
					how == SPOOL_STOPPED ? threads_trace_time()
							     : threads_last_exit_time() };
	spool_write(entry, detail);
}

void endings_note_stop(Int signal)
{
	report_end(SPOOL_STOPPED, signal, "");
}

void endings_note_resume(void)
{
	report_end(SPOOL_RESUMED, 0, "");
}

void __wrap_vgPlain_client_exit(Int status)
{
	values_write_image(IMAGE_SPARE);
	report_end(SPOOL_EXITED, status & 0xff, "");
	__real_vgPlain_client_exit(status);
}

void endings_note_unknown_insn(Addr address)
{
	const uint8_t *code = (const uint8_t *)address;

	/* ud0, ud1 and ud2 are meant to raise SIGILL. */
	if (code[0] != 0x0f || (code[1] != 0xff && code[1] != 0xb9 && code[1] != 0x0b))
		unknown_insn = address;
}

/* Valgrind ends a process that a signal has killed by raising the signal in the same thread. */
void __wrap_vgPlain_kill_self(Int signal)
{
	char detail[MAX_DETAIL] = "";

	if (signal == VKI_SIGILL && unknown_insn &&
	    VG_(get_IP)(VG_(get_running_tid)()) == unknown_insn)
		VG_(sprintf)
	(detail, "the recorder raised it, because Valgrind does not know the instruction at %#lx",
	 unknown_insn);
	values_write_image(signal == VKI_SIGPIPE ? IMAGE_SPARE : IMAGE_OF_CRASH);
	report_end(SPOOL_SIGNALED, signal, detail);
	__real_vgPlain_kill_self(signal);
}

static _Noreturn __attribute__((format(printf, 1, 2))) void fail(const char *format, ...)
{
	static bool has_failed;
	char detail[MAX_DETAIL];
	va_list arguments;

	va_start(arguments, format);
	VG_(vsnprintf)(detail, sizeof(detail), format, arguments);
	va_end(arguments);
	if (!has_failed) {
		has_failed = true;
		/* Under a debugger, and without a journal, only the log reaches the user. */
		if (!spool_is_recording() || spool_debugger())
			VG_(printf)("the recorder failed, not the program: %s\n", detail);
		report_end(SPOOL_RECORDER_FAILED, 0, detail);
	}
	__real_vgPlain_exit(SPOOL_FAILURE_STATUS);
}

/* The program's own exit does not come here. Before the spool is open, the status tells more. */
void __wrap_vgPlain_exit(Int status)
{
	if (status != 0 && spool_is_recording() && !spool_debugger())
		fail("Valgrind gave up");
	__real_vgPlain_exit(status);
}

void __wrap_vgPlain_core_panic(const HChar *message)
{
	fail("internal error in Valgrind: %s", message);
}

void __wrap_vgPlain_core_panic_at(const HChar *message, const void *registers UNUSED)
{
	fail("internal error in Valgrind: %s", message);
}

void __wrap_vgPlain_assert_fail(Bool is_core UNUSED, const HChar *condition, const HChar *file,
				Int line, const HChar *function UNUSED, const HChar *format UNUSED,
				...)
{
	fail("assertion '%s' failed at %s:%d", condition, file, line);
}

void __wrap_vgPlain_out_of_memory_NORETURN(const HChar *who UNUSED, SizeT size)
{
	fail("Valgrind could not allocate %lu bytes", size);
}

/* Valgrind does not use its first slot. */
ThreadId __wrap_vgPlain_alloc_ThreadState(void)
{
	if ((UInt)VG_(count_living_threads)() + 1 >= VG_N_THREADS) {
		threads_pause();
		fail("a process may have at most %u threads at once; set " SPOOL_THREADS_VARIABLE
		     " to allow more",
		     VG_N_THREADS - 1);
	}
	return __real_vgPlain_alloc_ThreadState();
}

static void report_reaped(Int pid, enum spool_end_kind how, Int code)
{
	struct spool_entry entry = spool_entry_now(SPOOL_REAPED);

	entry.task = (struct spool_task){ (uint32_t)pid, (uint32_t)pid };
	entry.end = (struct spool_end){ how, code, 0 };
	spool_write(entry, "");
}

static void after_wait4(Int pid, Int status)
{
	const Int signal = status & 0x7f;

	if (signal == 0)
		report_reaped(pid, SPOOL_EXITED, status >> 8 & 0xff);
	else if (signal != 0x7f) /* that would be a stop or a continue */
		report_reaped(pid, SPOOL_SIGNALED, signal);
}

static void after_waitid(const vki_siginfo_t *info)
{
	if (info->si_code >= CHILD_EXITED && info->si_code <= CHILD_DUMPED)
		report_reaped(info->_sifields._sigchld._pid,
			      info->si_code == CHILD_EXITED ? SPOOL_EXITED : SPOOL_SIGNALED,
			      info->_sifields._sigchld._status);
}

void endings_after_syscall(UInt number, const UWord *arguments, SysRes result)
{
	if (sr_isError(result))
		return;
	if (number == __NR_wait4 && sr_Res(result) && arguments[1])
		after_wait4((Int)sr_Res(result), *(const Int *)arguments[1]);
	else if (number == __NR_waitid && arguments[2])
		after_waitid((const vki_siginfo_t *)arguments[2]);
}
