/* btrace-find: goes to the nearest misprediction, wrong-path branch, gap or signal. */
#ifndef GDB_COMMANDS_FIND_H
#define GDB_COMMANDS_FIND_H

#include "gdb/session/call.h"

extern const struct command find_command;

#endif
