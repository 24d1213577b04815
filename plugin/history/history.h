/* The history view for a debugger that stands somewhere in one thread. */
#ifndef PLUGIN_HISTORY_HISTORY_H
#define PLUGIN_HISTORY_HISTORY_H

#include "plugin/view/job.h"

#include <btplug/index.h>

enum {
	DEBUGGER_ROWS = 32 /* without -n */
};

struct history_scope {
	struct bt_index *index;
	struct bt_position position; /* the last row is the one that holds it */
	uint64_t skipped;            /* rows to leave out at the end; those listed are added */
};

/* Whether the request is for rows of one thread that have positions. */
bool history_takes_scope(const struct job *job);

enum status view_history(struct job *job);

/* Without a scope, this is view_history. */
enum status view_history_in(struct job *job, struct history_scope *scope);

#endif
