/* Adds the Total% of `functions --children` to the rows of a profile, for top and the report. */
#ifndef PLUGIN_CALLS_FUNCTION_TOTALS_H
#define PLUGIN_CALLS_FUNCTION_TOTALS_H

#include "plugin/calls/call_costs.h"

/* Zero-initialize before the first use. */
struct function_totals {
	struct bt_calltree *tree; /* NULL if the recording cannot give totals */
	struct map by_entry;
};

/* Walks the job's history. Succeeds without a tree if the recording cannot give totals. */
bool function_totals_count(struct function_totals *totals, struct job *job, struct bt_error *error);

/* Returns a function's share of the whole, with its callees. A stub has none. */
struct value function_total_percent(const struct function_totals *totals, const struct job *job,
				    const struct bt_function *function);

void function_totals_free(struct function_totals *totals);

#endif
