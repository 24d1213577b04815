#include "plugin/calls/function_totals.h"

/* All of a binary's code that is in no known function is one function. */
static uint64_t key_of(const struct bt_function *function)
{
	return function->size ? function->entry.link_address : UINT64_MAX;
}

bool function_totals_count(struct function_totals *totals, struct job *job, struct bt_error *error)
{
	const struct bt_walk walk = job_walk_options(job);
	const struct bt_calltree_counts *counts;

	if (why_no_runs(job) && !has_call_stacks(job->summary))
		return true;
	totals->tree = bt_calltree_new(job->recording, &walk, NULL, error);
	if (!totals->tree)
		return false;
	counts = bt_calltree_counts(totals->tree);
	for (uint32_t i = 0; i < counts->function_count; i++) {
		const struct bt_call_function *own = &counts->functions[i];

		if (!own->is_stub && weight_of(&own->total, &counts->total) &&
		    !map_put(&totals->by_entry, (uintptr_t)own->function.entry.binary,
			     key_of(&own->function), i + 1))
			return bt_fail_no_memory(error);
	}
	return true;
}

struct value function_total_percent(const struct function_totals *totals, const struct job *job,
				    const struct bt_function *function)
{
	const uint64_t number =
		map_get(&totals->by_entry, (uintptr_t)function->entry.binary, key_of(function));
	const struct bt_calltree_counts *counts = number ? bt_calltree_counts(totals->tree) : NULL;

	return counts ? work_value(job, &counts->functions[number - 1].total, &counts->total,
				   FIELD_PERCENT)
		      : NO_VALUE;
}

void function_totals_free(struct function_totals *totals)
{
	bt_calltree_free(totals->tree);
	map_free(&totals->by_entry);
}
