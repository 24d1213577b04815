/*
 * Logs the changes to registers that the program's own code does not make: those of system calls,
 * signals and the debugger. Each thread's state is kept as the log last left it, and compared.
 */
#ifndef CAPTURE_RECORDER_UNDO_REGISTERS_H
#define CAPTURE_RECORDER_UNDO_REGISTERS_H

#include "capture/recorder/undo/log.h"

void registers_init(void);

/* Returns the offset in the log's thread state of a guest state offset, or -1 if there is none. */
Int registers_target(Int guest_offset);

/* Called by a thread that is about to run the program's code. See WORD_STINT. */
void registers_before_code(ThreadId id, uint64_t stint);

/* Takes over the state that the program's code has left, and has logged by itself. */
void registers_after_code(ThreadId id);

/* Logs what has changed in a thread, and selects that thread in the log. */
void registers_compare(ThreadId id);
void registers_compare_all(void);

/* For a thread that ends before its process does. */
void registers_remove(ThreadId id);

/* For a thread that ends with its process. It keeps its last state. */
void registers_freeze(ThreadId id);

/* Forgets all threads, in the child of a fork. */
void registers_restart(void);

/* Returns the states of the threads. They are valid until the next call. */
struct value_array registers_describe(void);

#endif
