/*
 * Follows threads through creation, scheduling, signals, fork and exit, and
 * gives each its stream. Valgrind runs one thread of a process at a time, so at
 * most one is not paused.
 */
#ifndef CAPTURE_RECORDER_THREADS_H
#define CAPTURE_RECORDER_THREADS_H

#include "capture/software/spool_format.h"

/* Announces the new process image. The spool must be open. */
void threads_init(void);

/* Pauses the thread that last ran, so that what it does next bears a later time. */
void threads_pause(void);

/* For a debugger that stops the program: makes the trace reach the very instruction. */
void threads_flush_for_stop(void);

/* Whether the thread that last ran is in a function that the debugger has called. */
bool threads_is_in_call(void);

/* When it lets the program go on: takes account of threads that it has moved. */
void threads_follow_debugger(void);

/* An entry for the calling thread at this moment. */
struct spool_entry threads_entry(enum spool_kind kind);

/* The calling thread has a new name, which need not end within the kernel's limit. */
void threads_name(enum spool_kind kind, const char *name);

#endif
