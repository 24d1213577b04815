/* btrace-history and btrace-last-branch, which show how execution reached the current position. */
#ifndef GDB_COMMANDS_HISTORY_H
#define GDB_COMMANDS_HISTORY_H

#include "gdb/session/call.h"
#include "plugin/commands.h"

extern const struct command last_branch_command;

bool is_history(const struct view *view);

/*
 * Runs the history view. In a replay it ends at the current position, and repeating the command
 * shows the previous page. At a live stop it shows the selected thread.
 */
enum status run_history(const struct call *call, const struct view *view, struct request *request);

/* Prints the branch that led to the replay's position, if the history has one. */
void show_last_branch(const struct call *call);

#endif
