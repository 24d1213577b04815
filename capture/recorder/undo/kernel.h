/*
 * Logs what the kernel and Valgrind write to the program's memory. Valgrind says before a system
 * call which buffers it may fill, and afterwards which parts it has filled. The buffers are copied
 * in between, so that the log gets only the old bytes of those parts.
 */
#ifndef CAPTURE_RECORDER_UNDO_KERNEL_H
#define CAPTURE_RECORDER_UNDO_KERNEL_H

#include "capture/recorder/undo/log.h"

void kernel_init(void);

/* Forgets the system calls under way, in the child of a fork. */
void kernel_restart(void);

void kernel_before_syscall(ThreadId id, UInt number, const UWord *arguments);
void kernel_after_syscall(ThreadId id, UInt number, SysRes result);

/* Call this before a thread runs the program's code. */
void kernel_before_code(ThreadId id);

/* Call this before the frame of a signal is pushed. */
void kernel_before_signal(Int number);

/* Call this while clone creates a thread. */
void kernel_thread_begins(ThreadId id);

/* Call this when a thread ends. Returns whether it ends alone, by the system call exit. */
bool kernel_thread_ends(ThreadId id);

/* Logs the present contents of memory that `writer` is about to change. */
void kernel_log_write(Addr address, SizeT size, enum value_writer writer, Int number);

/* Accounts for the writes that are under way, before the log is read. Returns the root's flags. */
uint32_t kernel_settle(void);

#endif
