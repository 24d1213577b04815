/* btrace-diff and btrace-calls --explain, whose rows of decisions btrace-goto takes. */
#ifndef GDB_COMMANDS_DIFF_H
#define GDB_COMMANDS_DIFF_H

#include "gdb/session/call.h"
#include "plugin/commands.h"

bool is_comparison(const struct view *view, const struct request *request);

/* Runs such a view on the shown history, and notes the position of each decision. */
enum status run_comparison(const struct call *call, const struct view *view,
			   const struct request *request);

#endif
