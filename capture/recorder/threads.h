/*
 * Follows threads through creation, scheduling, signals, fork and exit, and
 * gives each its stream. Valgrind runs one thread of a process at a time, so at
 * most one is not paused.
 */
#ifndef CAPTURE_RECORDER_THREADS_H
#define CAPTURE_RECORDER_THREADS_H

#include "capture/recorder/valgrind.h"
#include "capture/software/spool_format.h"

/* Writes the journal entry for the new process image. The spool must be open. */
void threads_init(void);

/* Pauses the thread that last ran, so that what it does next bears a later time. */
void threads_pause(void);

/* Called when a debugger stops the program: completes the trace up to the current instruction. */
void threads_flush_for_stop(void);

/* Returns whether the thread that last ran is in a function that the debugger called. */
bool threads_is_in_call(void);

/* Called when the debugger resumes the program: pauses the threads whose IP it has changed. */
void threads_follow_debugger(void);

/* Returns the kernel's id of a thread, or 0 if no such thread has started. */
uint32_t threads_kernel_id(ThreadId id);

/* Returns the time of the last TSC packet of the thread that exited last. */
uint64_t threads_last_exit_time(void);

/* Returns the time of the last TSC packet of the calling thread. */
uint64_t threads_trace_time(void);

/* Records a new name for the calling thread, cut to the kernel's limit. */
void threads_name(enum spool_kind kind, const char *name);

#endif
