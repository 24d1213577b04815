/* functions --children: each function's own cost, and its total with its callees. */
#include "plugin/calls/call_costs.h"
#include "plugin/calls/views.h"

struct totals_view {
	const struct bt_calltree_counts *counts;
	VEC(const struct bt_call_function *) rows;
};

static struct value cell(struct ranking *ranking, size_t index, enum field field)
{
	const struct totals_view *view = ranking->data;
	const struct bt_call_function *row = view->rows.items[index];
	const struct bt_work *whole = &view->counts->total;
	const struct job *job = ranking->job;

	switch (field) {
	case FIELD_SYM:
	case FIELD_DSO:
	case FIELD_SOURCE:
	case FIELD_START:
		return function_cell(ranking, &row->function, field);
	case FIELD_COUNT:
		return count_if(row->function.size && !row->is_only_inlined &&
					!has_call_stacks(job->summary),
				row->calls);
	case FIELD_TOTAL_INSNS:
		return work_value(job, &row->total, whole, FIELD_INSNS);
	case FIELD_TOTAL_CYCLES:
		return work_value(job, &row->total, whole, FIELD_CYCLES);
	case FIELD_TOTAL_NS:
		return work_value(job, &row->total, whole, FIELD_NS);
	case FIELD_TOTAL_PERCENT:
		return work_value(job, &row->total, whole, FIELD_PERCENT);
	default:
		return work_value(job, &row->own, whole, field);
	}
}

/* The fields begin with those of the plain functions view. */
static const struct ranking_shape shape = {
	.table_columns = (const uint8_t[]){ FIELD_TOTAL_PERCENT, FIELD_PERCENT, FIELD_COUNT,
					    FIELD_TOTAL_INSNS, FIELD_INSNS, FIELD_TOTAL_CYCLES,
					    FIELD_TOTAL_NS, FIELD_DSO, FIELD_SYM, FIELD_NONE },
	.fields = (const uint8_t[]){ FIELD_DSO, FIELD_SYM, FIELD_COUNT, FIELD_INSNS, FIELD_CYCLES,
				     FIELD_IPC, FIELD_PERCENT, FIELD_START, FIELD_INLINED_IN,
				     FIELD_ESTIMATED, FIELD_SATURATED, FIELD_NS, FIELD_TOTAL_INSNS,
				     FIELD_TOTAL_CYCLES, FIELD_TOTAL_PERCENT, FIELD_TOTAL_NS,
				     FIELD_NONE },
	.extra_fields = (const uint8_t[]){ FIELD_SOURCE, FIELD_NONE },
	.table_rows = 20,
	.share_field = FIELD_TOTAL_PERCENT,
	.untimed_order = FIELD_COUNT,
	.cell = cell,
};

/* The calls of code in no known function are not shown, so a table would have only zeros for them.
 */
static bool has_row(const struct ranking *ranking, const struct bt_call_function *function)
{
	return function->total.insns || function->total.samples ||
	       (function->calls && (function->function.size || !ranking->for_people));
}

static bool show(struct ranking *ranking, const struct bt_calltree_counts *counts)
{
	struct totals_view view = { .counts = counts };
	/* A stub's total is that of its callee again, and the resolver's is often the whole run. */
	const bool shows_stubs = !ranking->for_people || ranking->job->request->symbols.count;
	bool ok = true;

	for (const struct bt_call_function *function = counts->functions;
	     ok && function < counts->functions + counts->function_count; function++)
		if (has_row(ranking, function) && (shows_stubs || !function->is_stub))
			ok = vec_push(&view.rows, function);
	ranking->data = &view;
	ranking->row_count = view.rows.count;
	if (ranking->job->summary->has_cycles)
		ranking_omit(ranking, FIELD_TOTAL_NS);
	if (ok) {
		ranking_print(ranking);
		tell_of_tree(ranking, counts);
	}
	if (ok && !view.rows.count && job_goes_on(ranking->job))
		host_tell(ranking->job->host, "no rows: %s.", why_no_blocks(ranking->job));
	ranking->data = NULL;
	vec_free(&view.rows);
	return ok;
}

enum status view_function_totals(struct job *job)
{
	const struct bt_walk walk = job_walk_options(job);
	struct results own = { 0 };
	const struct bt_calltree *tree;
	struct ranking ranking;
	struct bt_error error;
	bool ok;

	if (!ranking_begin(&ranking, job, &shape))
		return STATUS_USAGE;
	if (!check_call_stacks(job))
		return STATUS_UNUSABLE;
	tree = results_call_tree(
		results_of(job->host, &own), job->recording, &walk,
		&(struct bt_calltree_options){ .with_inlined = job->request->inlined }, &error);
	ok = tree && (show(&ranking, bt_calltree_counts(tree)) || bt_fail_no_memory(&error));
	ranking_end(&ranking, ok);
	results_free(&own);
	return ok ? STATUS_OK : status_after_failure(job, &error);
}
