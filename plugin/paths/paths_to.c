/* The view `paths --to LOCATION`, which ranks the branch sequences that lead to a place. */
#include "plugin/paths/paths.h"

#include "plugin/rankings/column_fit.h"
#include "plugin/view/place_text.h"

#include <btplug/approaches.h>
#include <support/util.h>

enum {
	DEFAULT_LENGTH = 4,
	LISTED_NAME_WIDTH = 31, /* two names leave room for the kind and the source */
};

struct approach_rows {
	const struct bt_approach_ranking *found;
	uint32_t length;
	struct text name;
};

static const struct bt_approach_step *step_of(const struct approach_rows *rows, size_t row,
					      uint32_t index)
{
	return &rows->found->steps[rows->found->approaches[row].steps[index]];
}

static const char *name_of(struct approach_rows *rows, const struct bt_place *place)
{
	const struct value name = symbol_value(&rows->name, place, true);

	return name.type == VALUE_TEXT ? name.text : "";
}

/* A table has room only for the first branch, and the functions that the path passes through. */
static void add_functions(struct text *text, struct approach_rows *rows, size_t row)
{
	const struct bt_place *first = &step_of(rows, row, 0)->from;
	const char *before = bt_space_locate(first->space, first->address).symbol;

	text_add(text, name_of(rows, first));
	for (uint32_t i = 0; i < rows->length; i++) {
		const struct bt_place *place = &step_of(rows, row, i)->to;
		const char *name = bt_space_locate(place->space, place->address).symbol;

		if (name && name == before)
			continue;
		text_add(text, " > ");
		text_add_brief_name(text, name ? name : name_of(rows, place));
		before = name;
	}
}

static struct value steps_value(struct ranking *ranking, size_t row, enum field field)
{
	struct approach_rows *rows = ranking->data;
	struct text *text = &ranking->scratch;

	text_clear(text);
	if (field == FIELD_PATH && ranking->has_own_layout) {
		add_functions(text, rows, row);
		return text_value(text_string(text));
	}
	for (uint32_t i = 0; i < rows->length; i++) {
		const struct bt_approach_step *step = step_of(rows, row, i);

		if (field == FIELD_PATH) {
			text_printf(text, "%s%s>", i ? " " : "", name_of(rows, &step->from));
			text_add(text, name_of(rows, &step->to));
		} else if (place_value(&rows->name, &step->from, FIELD_SOURCE, true).type ==
			   VALUE_TEXT) {
			text_printf(text, "%s\n", text_string(&rows->name));
		}
	}
	return text_value(text_string(text));
}

static struct value cell(struct ranking *ranking, size_t row, enum field field)
{
	const struct bt_approach_ranking *found =
		((const struct approach_rows *)ranking->data)->found;
	const struct bt_approach *own = &found->approaches[row];

	if (field == FIELD_PATH || field == FIELD_LINES)
		return steps_value(ranking, row, field);
	return path_value(
		&(struct path_stats){ own->count, found->complete, own->mispredicted, &own->cost },
		row, field);
}

static const struct ranking_shape shape = {
	.table_columns = (const uint8_t[]){ FIELD_RANK, FIELD_COUNT, FIELD_PERCENT,
					    FIELD_CYCLES_MEAN, FIELD_NS_MEAN, FIELD_CYCLES_MAX,
					    FIELD_MISPREDICTS, FIELD_PATH, FIELD_NONE },
	.fields =
		(const uint8_t[]){ FIELD_RANK, FIELD_COUNT, FIELD_PERCENT, FIELD_CYCLES_MEAN,
				   FIELD_PATH, FIELD_CYCLES_MAX, FIELD_MISPREDICTS, FIELD_ESTIMATED,
				   FIELD_SATURATED, FIELD_LINES, FIELD_NS_MEAN, FIELD_NONE },
	.extra_fields = (const uint8_t[]){ FIELD_CYCLES, FIELD_TIMED, FIELD_NS, FIELD_NONE },
	.table_rows = PATH_ROWS,
	.is_ordered = true,
	.cell = cell,
};

static void list_place(struct table *table, enum field field, const char *name)
{
	SCRATCH_TEXT(ending, &table->output->text);

	text_add_ending(&ending, name, LISTED_NAME_WIDTH);
	table_text(table, field, text_string(&ending));
}

static void list_approach(struct ranking *ranking, size_t row)
{
	static const struct column_choice columns = {
		{ FIELD_KIND, FIELD_FROM_SYM, FIELD_TO_SYM, FIELD_SOURCE }, 4
	};
	struct approach_rows *rows = ranking->data;
	struct table table;

	table_begin(&table, &ranking->job->output, FORMAT_TABLE, fields, &columns, 0);
	table.dispensable = UINT64_C(1) << FIELD_SOURCE;
	for (uint32_t i = 0; i < rows->length; i++) {
		const struct bt_approach_step *step = step_of(rows, row, i);

		table_text(&table, FIELD_KIND, bt_kind_name(step->kind));
		list_place(&table, FIELD_FROM_SYM, name_of(rows, &step->from));
		list_place(&table, FIELD_TO_SYM, name_of(rows, &step->to));
		if (place_value(&rows->name, &step->from, FIELD_SOURCE, true).type == VALUE_TEXT)
			table_text(&table, FIELD_SOURCE, text_string(&rows->name));
		table_end_row(&table);
	}
	table_end(&table);
}

static void print(struct ranking *ranking, struct approach_rows *rows)
{
	struct job *job = ranking->job;

	ranking->data = rows;
	ranking->row_count = rows->found->approach_count;
	print_paths(ranking, list_approach);
	if (!rows->found->complete && !rows->found->too_long)
		tell_never_ran(job, job->request->to);
	else if (job_goes_on(job))
		tell_too_long(job, rows->found->complete, rows->found->too_long, "sequences");
	tell_gaps(job, rows->found->gaps);
	ranking->scratch.failed |= rows->name.failed;
	text_free(&rows->name);
}

enum status view_paths_to(struct job *job)
{
	const struct bt_walk walk = job_walk_options(job);
	struct approach_rows rows = { .length = job->request->depth ? job->request->depth
								    : DEFAULT_LENGTH };
	struct bt_approaches *approaches;
	struct ranking ranking;
	struct bt_places goal;
	struct bt_error error;

	if (!ranking_begin(&ranking, job, &shape))
		return STATUS_USAGE;
	if (!bt_places_find(job->recording, job->request->to, &goal, &error))
		return tell_not_found(job, &error);
	approaches = bt_approaches_new(job->recording, &walk, &goal, rows.length, &error);
	if (!approaches)
		return status_after_failure(job, &error);
	rows.found = bt_approaches_ranking(approaches);
	print(&ranking, &rows);
	ranking_end(&ranking, true);
	bt_approaches_free(approaches);
	return STATUS_OK;
}
