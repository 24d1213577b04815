/* btrace-hot: goes to an occurrence of one of the paths that btrace-paths ranks. */
#ifndef GDB_COMMANDS_HOT_H
#define GDB_COMMANDS_HOT_H

#include "gdb/session/call.h"

extern const struct command hot_command;

#endif
