/*
 * Keeps the undo log of registers and memory, whose parts are in undo/, in step with the branch
 * trace. Every function does nothing unless btplug has asked for values.
 */
#ifndef CAPTURE_RECORDER_VALUES_H
#define CAPTURE_RECORDER_VALUES_H

#include "capture/recorder/valgrind.h"

/* The spool must be open. */
void values_init(void);

IRSB *values_instrument(IRSB *block);

/* `stint` is a time just before the thread's trace last resumed, or 0 if it is not being traced. */
void values_before_code(ThreadId id, uint64_t stint);
void values_after_code(void);

void values_before_syscall(ThreadId id, UInt number, const UWord *arguments);
void values_after_syscall(ThreadId id, UInt number, const UWord *arguments, SysRes result);
void values_before_signal(ThreadId id, Int number);
void values_thread_begins(ThreadId id);
void values_thread_ends(ThreadId id);

/* Begins a new log in the child of a fork. */
void values_forked(ThreadId id);

/* The debugger can read the log between these calls. The trace must be complete before the first.
 */
void values_debugger_stops(void);
void values_debugger_resumes(void);

/*
 * Writes the log and the program's memory to the spool. The trace must be paused. An image that is
 * not `is_needed` is left out once the spool holds many.
 */
void values_write_image(bool is_needed);

#endif
