/*
 * Reports each process's command line and how the process ended. A failure of Valgrind's is
 * reported as the recorder's, in one line, in place of Valgrind's pages of diagnostics.
 */
#ifndef CAPTURE_RECORDER_ENDINGS_H
#define CAPTURE_RECORDER_ENDINGS_H

#include "capture/recorder/valgrind.h"

/* Reports the command line of the program that has just been loaded. */
void endings_init(void);

/* `arguments` follow `program`, and end with NULL. They may be NULL. */
void endings_note_command(const HChar *program, const HChar *const *arguments);

/* Notes an instruction that Valgrind cannot decode, and for which it will raise SIGILL. */
void endings_note_unknown_insn(Addr address);

/* A wait reveals the end of a child that was killed, or was not recorded. */
void endings_after_syscall(UInt number, const UWord *arguments, SysRes result);

/* Call these around a stop in the debugger that a signal caused, in the thread that took it. */
void endings_note_stop(Int signal);
void endings_note_resume(void);

#endif
