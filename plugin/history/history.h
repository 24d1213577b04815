/*
 * The history view. In GDB it can be given a scope, which limits it to one thread and ends it at
 * the current position of a replay.
 */
#ifndef PLUGIN_HISTORY_HISTORY_H
#define PLUGIN_HISTORY_HISTORY_H

#include "plugin/view/job.h"

#include <btplug/index.h>

enum {
	DEBUGGER_ROWS = 32 /* the default of -n in GDB */
};

struct history_scope {
	struct bt_index *index;
	struct bt_position position; /* the last row is the row that contains this position */
	/*
	 * Rows to leave out at the end. Each listing adds the rows that it printed, so the next
	 * listing continues further back.
	 */
	uint64_t skipped;
};

/*
 * Returns whether a scope can apply: the request selects nothing, and its rows have positions in
 * the index.
 */
bool history_takes_scope(const struct job *job);

enum status view_history(struct job *job);

/* With a NULL scope, this function is the same as view_history. */
enum status view_history_in(struct job *job, struct history_scope *scope);

#endif
