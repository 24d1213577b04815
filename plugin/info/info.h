/* The info view has two faces: fields for programs, and a report for people. */
#ifndef PLUGIN_INFO_INFO_H
#define PLUGIN_INFO_INFO_H

#include "plugin/view/job.h"

/* Whether a figure means anything for this recording. */
bool info_knows_instructions(const struct bt_summary *summary, const struct bt_totals *totals);

/* Calls `add` with a sentence for each kind of data that is not in the history, and why. */
bool info_list_dropped(const struct bt_summary *summary, const struct bt_totals *totals,
		       void (*add)(void *context, const char *sentence), void *context);

void info_report(struct job *job, const struct bt_totals *totals);

#endif
