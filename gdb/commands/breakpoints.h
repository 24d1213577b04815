/* btrace-breakpoints: lists each breakpoint with the profile of its location. */
#ifndef GDB_COMMANDS_BREAKPOINTS_H
#define GDB_COMMANDS_BREAKPOINTS_H

#include "gdb/session/call.h"

extern const struct command breakpoints_command;

#endif
