/* The backtrace view: a thread's call stack as the history has it. */
#ifndef PLUGIN_HISTORY_BACKTRACE_H
#define PLUGIN_HISTORY_BACKTRACE_H

#include "plugin/history/bad_branch.h"
#include "plugin/view/job.h"

/* The place of a backtrace, and what a debugger knows about it. */
struct backtrace_scope {
	struct bt_index *index;
	struct bt_position position;
	enum crash crash;
	bool is_live;
	bool is_replayed; /* the user has chosen the position */
	bool is_earlier;  /* --under has chosen a position before the thread's end */
};

/*
 * Sets the position and `crash` for the end of a thread that the request selects: one that crashed,
 * or else the one that ran last. Returns false after reporting an error.
 */
bool backtrace_choose_end(struct job *job, struct backtrace_scope *scope);

enum status view_backtrace(struct job *job);
enum status view_backtrace_in(struct job *job, struct backtrace_scope scope);

#endif
