/*
 * GDB hooks, through which the module learns that one of GDB's own commands is running. They are
 * defined when the first history is loaded or recorded, and include the user's hooks of the same
 * names.
 */
#ifndef GDB_COMMANDS_HOOKS_H
#define GDB_COMMANDS_HOOKS_H

#include "gdb/session/call.h"

extern const struct command hooks_command, stop_hook, reverse_hook, entry_hook, switch_hook,
	turn_hook, restop_hook, unlock_hook, disconnection_hook;

/* Makes GDB define the hooks after this command, unless they are defined already. */
void hooks_request(const struct call *call);

#endif
