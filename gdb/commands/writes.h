/* btrace-writes, which lists the writes to a place in memory. */
#ifndef GDB_COMMANDS_WRITES_H
#define GDB_COMMANDS_WRITES_H

#include "gdb/session/call.h"

extern const struct command writes_command;

#endif
