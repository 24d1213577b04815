/*
 * The info view has two forms, which share these functions: fields for programs (info.c) and a
 * report for people (info_report.c).
 */
#ifndef PLUGIN_INFO_INFO_H
#define PLUGIN_INFO_INFO_H

#include "plugin/view/job.h"

/* Returns whether the count of instructions is known for this recording. */
bool info_knows_instructions(const struct bt_summary *summary, const struct bt_totals *totals);

/*
 * Calls `add` with a sentence for each kind of data that was left out of the history, giving the
 * reason. Returns false on allocation failure.
 */
bool info_list_dropped(const struct bt_summary *summary, const struct bt_totals *totals,
		       void (*add)(void *context, const char *sentence), void *context);

void info_report(struct job *job, const struct bt_totals *totals);

#endif
