/*
 * Stops a running process when the debugger asks, for a Ctrl-C or because another process has
 * stopped. Valgrind's scheduler polls the link while a thread runs. If all threads are blocked in
 * system calls, the debugger sends LINK_WAKE_SIGNAL, and the call goes on after the stop.
 */
#ifndef CAPTURE_RECORDER_HALT_H
#define CAPTURE_RECORDER_HALT_H

#include "capture/recorder/valgrind.h"

/*
 * Call this as each stop begins. Returns whether the debugger's request is the stop's only cause.
 */
bool halt_begin_stop(void);

/* Call this after the system call with that number, which may have taken the wake signal. */
void halt_after_syscall(ThreadId id, UWord number);

#endif
