/*
 * The hooks by which a replay learns of GDB's own commands. They are defined with
 * the first history, and go on with what the user's hooks did before.
 */
#ifndef GDB_COMMANDS_HOOKS_H
#define GDB_COMMANDS_HOOKS_H

#include "gdb/session/call.h"

extern const struct command hooks_command, stop_hook, reverse_hook, entry_hook, instruction_hook,
	line_hook, switch_hook, finish_hook, return_hook, unlock_hook, disconnection_hook;

/* Has GDB define them after this command, unless it has already. */
void hooks_request(const struct call *call);

#endif
