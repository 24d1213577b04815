/*
 * Makes posix_spawn return the error of a failed exec. The C library's child shares the parent's
 * memory, and stores the error on the parent's stack. Valgrind gives the child a copy of memory,
 * so if the child exits without an exec, this module copies the top of that stack back.
 */
#ifndef CAPTURE_RECORDER_SPAWN_H
#define CAPTURE_RECORDER_SPAWN_H

#include "capture/recorder/valgrind.h"

void spawn_before_syscall(ThreadId id, UInt number, const UWord *arguments);
void spawn_after_syscall(UInt number, SysRes result);

#endif
