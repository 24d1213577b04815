/*
 * Finds memory that the kernel writes although Valgrind reports no write: the destination of
 * process_vm_writev or of a write to /proc/PID/mem, and the robust futexes of a thread that ends.
 * A range may be reported that does not change, as when the destination is another process.
 */
#ifndef CAPTURE_RECORDER_UNDO_TARGETS_H
#define CAPTURE_RECORDER_UNDO_TARGETS_H

#include "capture/recorder/undo/system.h"

typedef void target_visitor(ThreadId id, Addr address, SizeT size);

/* Call this before each system call. */
void targets_of_syscall(ThreadId id, UInt number, const UWord *arguments, target_visitor *visit);

/* Visits the word of each futex in the list that a thread gave to set_robust_list. */
void targets_of_robust_list(ThreadId id, Addr head, target_visitor *visit);

#endif
