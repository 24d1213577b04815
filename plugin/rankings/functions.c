/* The functions view: the calls, instructions and cycles of each function, without callees. */
#include "plugin/rankings/column_fit.h"
#include "plugin/rankings/profile_view.h"
#include "plugin/rankings/views.h"
#include "plugin/view/place_text.h"

#include <btplug/functions.h>

static struct value name_value(struct ranking *ranking, const struct bt_function *function)
{
	if (!function->size)
		return text_value(ranking->for_people ? "[unknown]" : NULL);
	if (function->name)
		return distinct_name_value(ranking, function);
	return function_value(&ranking->scratch, &function->entry, ranking->for_people);
}

static struct value inlined_value(struct ranking *ranking, const char *name)
{
	if (!ranking->for_people)
		return text_value(name);
	text_clear(&ranking->scratch);
	text_add_brief_name(&ranking->scratch, name);
	return text_value(text_string(&ranking->scratch));
}

static struct value cell(struct ranking *ranking, size_t index, enum field field)
{
	const struct profile_view *view = ranking->data;
	const struct bt_function_cost *row = (const struct bt_function_cost *)view->rows + index;
	const bool is_whole = row->function.size && !row->inlined;

	switch (field) {
	case FIELD_PERCENT:
		return weight_value(view->counts, &row->cost, row->insns);
	case FIELD_SOURCE:
	case FIELD_DSO:
		return is_whole || field == FIELD_DSO
			       ? place_value(&ranking->scratch, &row->function.entry, field,
					     ranking->for_people)
			       : NO_VALUE;
	case FIELD_SYM:
	case FIELD_SCOPED_SYM:
		/* Scripts rely on the plain name that TSV and JSON have for sym. */
		if (row->inlined && field == FIELD_SYM && !ranking->for_people)
			return text_value(row->inlined);
		return row->inlined ? inlined_value(ranking, row->scoped_inlined)
				    : name_value(ranking, &row->function);
	case FIELD_INLINED_IN:
		return row->inlined ? name_value(ranking, &row->function) : NO_VALUE;
	case FIELD_START:
		return is_whole ? address_value(row->function.entry.link_address) : NO_VALUE;
	case FIELD_COUNT:
		return count_if(is_whole, row->calls);
	case FIELD_INSNS:
		return count_if(!why_no_runs(ranking->job), row->insns);
	default:
		return cost_value(&row->cost, field);
	}
}

const struct ranking_shape function_shape = {
	.table_columns =
		(const uint8_t[]){ FIELD_PERCENT, FIELD_COUNT, FIELD_INSNS, FIELD_CYCLES, FIELD_IPC,
				   FIELD_NS, FIELD_DSO, FIELD_SYM, FIELD_INLINED_IN, FIELD_NONE },
	.fields = (const uint8_t[]){ FIELD_DSO, FIELD_SYM, FIELD_COUNT, FIELD_INSNS, FIELD_CYCLES,
				     FIELD_IPC, FIELD_PERCENT, FIELD_START, FIELD_INLINED_IN,
				     FIELD_ESTIMATED, FIELD_SATURATED, FIELD_NS, FIELD_NONE },
	.extra_fields = (const uint8_t[]){ FIELD_SOURCE, FIELD_SCOPED_SYM, FIELD_NONE },
	.table_rows = 20,
	.untimed_order = FIELD_INSNS,
	.cell = cell,
};

static bool show(struct profile_view *view, struct bt_error *error)
{
	struct ranking *ranking = &view->ranking;
	const struct job *job = ranking->job;
	struct bt_functions *functions =
		bt_functions_new(view->profile, job->request->inlined, error);

	if (!functions)
		return false;
	view->rows = bt_functions_list(functions, &ranking->row_count);
	/* A recording without runs has no instruction counts, so sort by calls. */
	if (why_no_runs(job))
		ranking->keys[ranking->key_count - 1].field = FIELD_COUNT;
	ranking_print(ranking);
	if (ranking->row_count && why_no_runs(job))
		host_tell(job->host, "only calls are counted: %s.", why_no_runs(job));
	else
		tell_of_runs(view, NULL);
	bt_functions_free(functions);
	return true;
}

enum status view_functions(struct job *job)
{
	return show_profile(job, &function_shape, show, NULL);
}
