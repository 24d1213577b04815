/* Finds the return, call or jump to a bad address that led to a crash. */
#ifndef PLUGIN_HISTORY_BAD_BRANCH_H
#define PLUGIN_HISTORY_BAD_BRANCH_H

#include "plugin/text/text.h"

#include <btplug/index.h>

/* Whether the thread has crashed at the end of its history. */
enum crash {
	CRASH_UNKNOWN,
	CRASH_NO,
	CRASH_YES,
};

/*
 * If a bad branch ended the history at `at`, describes it in `line`, and may move `at` back to the
 * branch. `is_live` says that the history is that of a running program.
 */
void describe_bad_branch(struct bt_index *index, enum crash crash, bool is_live,
			 struct bt_position *at, struct text *line);

#endif
