/* btrace-run: starts the program as GDB's run command would, with its branches recorded. */
#ifndef GDB_COMMANDS_RUN_H
#define GDB_COMMANDS_RUN_H

#include "gdb/session/call.h"

extern const struct command run_command, launch_command, ended_hook;

#endif
