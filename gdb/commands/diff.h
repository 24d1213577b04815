/* btrace-diff --flow, whose rows btrace-goto takes. */
#ifndef GDB_COMMANDS_DIFF_H
#define GDB_COMMANDS_DIFF_H

#include "gdb/session/call.h"
#include "plugin/commands.h"

/* Runs the diff view on the shown history, and notes the position of each row. */
enum status run_flow_diff(const struct call *call, const struct view *view,
			  const struct request *request);

#endif
