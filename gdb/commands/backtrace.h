/* btrace-backtrace. */
#ifndef GDB_COMMANDS_BACKTRACE_H
#define GDB_COMMANDS_BACKTRACE_H

#include "gdb/session/session.h"

extern const struct command backtrace_command;

#endif
