/* The commands that choose a place in the history, and go there. */
#ifndef GDB_COMMANDS_NAVIGATE_H
#define GDB_COMMANDS_NAVIGATE_H

#include "gdb/session/call.h"

#include <btplug/index.h>

extern const struct command replay_command, leave_command, goto_command;

/*
 * With "--tid TID" or "--pid PID" as the only words, the end of that history. Without
 * words, where the replay stands, or the selected live thread, or else the end of the history that
 * ends last.
 */
enum status chosen_position(const struct call *call, struct bt_position *position);

/* As chosen_position without words. False after telling why. */
bool current_position(const struct call *call, struct bt_position *position);

#endif
