/* The commands that show how execution got to the current position. */
#ifndef GDB_COMMANDS_HISTORY_H
#define GDB_COMMANDS_HISTORY_H

#include "gdb/session/call.h"
#include "plugin/commands.h"

extern const struct command last_branch_command;

bool is_history(const struct view *view);

/* The history view, which in a replay ends at the position, and pages on; at a live stop it is of
 * the selected thread. */
enum status run_history(const struct call *call, const struct view *view, struct request *request);

void show_last_branch(const struct call *call);

#endif
