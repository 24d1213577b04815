/* btrace-backtrace. */
#ifndef GDB_BACKTRACE_H
#define GDB_BACKTRACE_H

#include "gdb/session.h"

extern const struct command backtrace_command;

#endif
