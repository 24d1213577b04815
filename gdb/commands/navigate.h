/* btrace-replay, btrace-leave and btrace-goto, and the choice of a position in the history. */
#ifndef GDB_COMMANDS_NAVIGATE_H
#define GDB_COMMANDS_NAVIGATE_H

#include "gdb/session/call.h"

#include <btplug/index.h>

extern const struct command replay_command, leave_command, goto_command;

/* The values of --pid and --tid. Each is BT_NO_ID unless it was given. */
struct thread_choice {
	int32_t pid;
	int32_t tid;
};

/* The rows of an option table for a settings struct that has a struct thread_choice `thread`. */
#define PID_OPTION(type)                                                                           \
	{                                                                                          \
		"--pid", NULL, "PID", "the id of a process",                                       \
			OPTION_NUMBER(type, thread.pid, 0, INT32_MAX)                              \
	}
#define TID_OPTION(type)                                                                           \
	{                                                                                          \
		"--tid", NULL, "TID", "the id of a thread",                                        \
			OPTION_NUMBER(type, thread.tid, 0, INT32_MAX)                              \
	}

/*
 * Finds the end of the history that --tid or --pid selects, or else the current position. Refuses
 * a call that has operands.
 */
enum status chosen_position(const struct call *call, struct thread_choice thread,
			    struct bt_position *position);

/*
 * Finds the replay's position, or outside a replay the end of the selected live thread's history,
 * or else the end of the history that ends last. Returns false after reporting the error.
 */
bool current_position(const struct call *call, struct bt_position *position);

#endif
