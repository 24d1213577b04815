/* btrace-replay, btrace-leave and btrace-goto, and the choice of a position in the history. */
#ifndef GDB_COMMANDS_NAVIGATE_H
#define GDB_COMMANDS_NAVIGATE_H

#include "gdb/session/call.h"

#include <btplug/index.h>

extern const struct command replay_command, leave_command, goto_command;

/* Finds the end of the history that --tid or --pid selects, or else the current position. */
enum status chosen_position(const struct call *call, struct bt_position *position);

/*
 * Finds the replay's position, or outside a replay the end of the selected live thread's history,
 * or else the end of the history that ends last. Returns false after reporting the error.
 */
bool current_position(const struct call *call, struct bt_position *position);

#endif
