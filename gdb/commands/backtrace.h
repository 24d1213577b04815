/* btrace-backtrace: prints the call stack rebuilt from history, and the branch behind a crash. */
#ifndef GDB_COMMANDS_BACKTRACE_H
#define GDB_COMMANDS_BACKTRACE_H

#include "gdb/session/call.h"

extern const struct command backtrace_command;

#endif
