/*
 * btrace-break. It annotates a breakpoint by adding btrace-hit to the breakpoint's commands. GDB
 * itself then decides what counts as a hit, so conditions, ignore counts and hooks keep working.
 */
#ifndef GDB_COMMANDS_BREAK_H
#define GDB_COMMANDS_BREAK_H

#include "gdb/session/call.h"

extern const struct command break_command, annotate_new_command, commands_hook;

#endif
