/* Adds the Total% of `functions --children` to the rows of a profile, for top and the report. */
#ifndef PLUGIN_CALLS_FUNCTION_TOTALS_H
#define PLUGIN_CALLS_FUNCTION_TOTALS_H

#include "plugin/calls/call_costs.h"

/* Zero-initialize before the first use. */
struct function_totals {
	struct bt_work whole;
	VEC(struct bt_work) all;
	struct map by_entry; /* gives an index of `all`, plus 1 */
};

/* Walks the job's history. Succeeds with no totals if the recording cannot give them. */
bool function_totals_count(struct function_totals *totals, struct job *job, struct bt_error *error);

/* Replaces the totals with those of a call tree. Returns false on allocation failure. */
bool function_totals_set(struct function_totals *totals, const struct bt_calltree_counts *counts);

/* Returns a function's share of the whole, with its callees. A stub has none. */
struct value function_total_percent(const struct function_totals *totals, const struct job *job,
				    const struct bt_function *function);

void function_totals_free(struct function_totals *totals);

#endif
