/*
 * Makes resource limits behave as they do natively. Valgrind caps the main stack at 16 MiB,
 * refuses to change the hard limit on open files, and keeps the limits on the stack, data and
 * open files to itself, so that they are lost at an exec.
 */
#ifndef CAPTURE_RECORDER_LIMITS_H
#define CAPTURE_RECORDER_LIMITS_H

#include "capture/recorder/valgrind.h"

/* Call this before Valgrind loads the program. */
void limits_before_load(void);
void limits_init(void);

void limits_before_syscall(UInt number, const UWord *arguments);
void limits_after_syscall(ThreadId id, UInt number, const UWord *arguments);

/* Returns why the recorder could not start under the program's limits, or NULL. */
const char *limits_why_unrecordable(void);

/* Hands the program's limits to the kernel, for the next program to inherit. */
void limits_before_exec(void);

#endif
