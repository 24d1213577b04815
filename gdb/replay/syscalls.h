/* System calls in a replay. The history shows where they were made, and only values show which. */
#ifndef GDB_REPLAY_SYSCALLS_H
#define GDB_REPLAY_SYSCALLS_H

#include "gdb/replay/replay.h"

#define UNKNOWN_SYSCALL "a system call; without values, the history cannot tell which"

/* Appends "the system call read", or the call's number if it has no known name. */
void text_add_syscall(struct text *text, uint32_t number);

/*
 * Returns the first caught entry to a system call, or return from one, that a thread meets on its
 * way from `from` to `planned`. Returns `planned` if there is none.
 */
struct stop stop_at_syscall(struct replay *replay, const struct resume_request *request,
			    struct bt_position from, struct stop planned);

#endif
