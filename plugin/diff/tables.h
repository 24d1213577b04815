/* The tables that show a comparison, and the helpers that they share. */
#ifndef PLUGIN_DIFF_TABLES_H
#define PLUGIN_DIFF_TABLES_H

#include "plugin/diff/comparison.h"
#include "plugin/diff/views.h"
#include "plugin/rankings/columns.h"
#include "plugin/view/name_filter.h"

#include <support/util.h>

/* Both functions take an open comparison, and print through its job. `positions` may be NULL. */
enum status show_costs(struct comparison *comparison);
enum status show_flow(struct comparison *comparison, row_positions *positions);

/*
 * The steps of show_flow, and the same steps for the functions of --explain. They return false
 * after reporting an error, or if the user cancelled. Showing needs comparison_profile.
 */
bool choose_flow_columns(const struct comparison *comparison, struct column_choice *chosen);
bool show_decisions(const struct comparison *comparison, const struct column_choice *chosen,
		    row_positions *positions);
bool choose_extra_cost_columns(struct job *job, enum field measure, struct column_choice *chosen);
bool show_extra_costs(const struct comparison *comparison, enum field measure, const char *unit,
		      const struct column_choice *chosen);

static inline void add_column(struct column_choice *choice, unsigned column, bool is_wanted)
{
	if (is_wanted)
		choice->ids[choice->count++] = (uint8_t)column;
}

/* Sets three cells in a row: the old value, the new value and the difference. */
void set_measure(struct table *table, unsigned first, uint64_t old, uint64_t new);

/* Sets a cell to a text or a number, if its column is shown. */
static inline void set_value(struct table *table, unsigned column, struct value value)
{
	if (value.type == VALUE_TEXT)
		table_text(table, column, value.text);
	else if (value.type != VALUE_UNKNOWN && table_wants(table, column))
		text_add_value(table_cell(table, column), &value, table->format == FORMAT_TABLE);
}

/* With its callees, a PLT stub or a thunk has just the cost of the function that it leads to. */
static inline bool repeats_callee(const struct request *request, const struct bt_diff_row *row)
{
	return request->children && row->is_stub;
}

/* Applies -n, --all or a table's default limit to `count` rows. */
static inline size_t rows_to_show(const struct job *job, size_t count, size_t table_rows)
{
	if (job->request->has_limit)
		return MIN(count, job->request->limit);
	return job->request->format == FORMAT_TABLE ? MIN(count, table_rows) : count;
}

/* `count` rows have passed --dso and --symbols, of at least one row. */
static inline void tell_rows_left_out(const struct job *job, size_t count, size_t shown)
{
	if (!count)
		host_tell(job->host, "no rows: none passes --dso and --symbols.");
	else if (shown < count && !job->request->has_limit)
		host_tell(job->host, "the first %zu of %zu rows; -n N or --all shows more.", shown,
			  count);
}

#endif
