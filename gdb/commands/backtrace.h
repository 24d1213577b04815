/* btrace-backtrace: the backtrace view, at the position of a replay or the live thread's stop. */
#ifndef GDB_COMMANDS_BACKTRACE_H
#define GDB_COMMANDS_BACKTRACE_H

#include "gdb/session/call.h"
#include "plugin/commands.h"

bool is_backtrace(const struct view *view);
enum status run_backtrace(const struct call *call, const struct view *view,
			  const struct request *request);

#endif
