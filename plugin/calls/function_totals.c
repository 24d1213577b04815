#include "plugin/calls/function_totals.h"

/* All of a binary's code that is in no known function is one function. */
static uint64_t key_of(const struct bt_function *function)
{
	return function->size ? function->entry.link_address : UINT64_MAX;
}

bool function_totals_set(struct function_totals *totals, const struct bt_calltree_counts *counts)
{
	totals->all.count = 0;
	map_free(&totals->by_entry);
	totals->whole = counts->total;
	for (uint32_t i = 0; i < counts->function_count; i++) {
		const struct bt_call_function *own = &counts->functions[i];

		if (!own->is_stub && weight_of(&own->total, &counts->total) &&
		    !(vec_push(&totals->all, own->total) &&
		      map_put(&totals->by_entry, (uintptr_t)own->function.entry.binary,
			      key_of(&own->function), totals->all.count)))
			return false;
	}
	return true;
}

bool function_totals_count(struct function_totals *totals, struct job *job, struct bt_error *error)
{
	const struct bt_walk walk = job_walk_options(job);
	struct bt_calltree *tree;
	bool ok;

	if (why_no_runs(job) && !has_call_stacks(job->summary))
		return true;
	tree = bt_calltree_new(job->recording, &walk, NULL, error);
	ok = tree &&
	     (function_totals_set(totals, bt_calltree_counts(tree)) || bt_fail_no_memory(error));
	bt_calltree_free(tree);
	return ok;
}

struct value function_total_percent(const struct function_totals *totals, const struct job *job,
				    const struct bt_function *function)
{
	const uint64_t number =
		map_get(&totals->by_entry, (uintptr_t)function->entry.binary, key_of(function));

	return number ? work_value(job, &totals->all.items[number - 1], &totals->whole,
				   FIELD_PERCENT)
		      : NO_VALUE;
}

void function_totals_free(struct function_totals *totals)
{
	vec_free(&totals->all);
	map_free(&totals->by_entry);
}
