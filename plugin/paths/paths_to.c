/* The view `paths --to LOCATION`, which ranks the branch sequences that lead to a place. */
#include "plugin/paths/paths.h"

#include "plugin/view/function_copies.h"
#include "plugin/view/place_text.h"

#include <btplug/approaches.h>
#include <support/util.h>

enum {
	DEFAULT_LENGTH = 4,
	BESIDE_NAMES = 38, /* the columns that a step needs for its kind and its source */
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
static void add_functions(struct text *text, struct approach_rows *rows, size_t row,
			  size_t name_width)
{
	const struct bt_place *first = &step_of(rows, row, 0)->from;
	const char *before = bt_space_locate(first->space, first->address).symbol;

	text_add_short_name(text, name_of(rows, first), name_width);
	for (uint32_t i = 0; i < rows->length; i++) {
		const struct bt_place *place = &step_of(rows, row, i)->to;
		const char *name = bt_space_locate(place->space, place->address).symbol;

		if (name && name == before)
			continue;
		text_add(text, " > ");
		text_add_short_name(text, name ? name : name_of(rows, place), name_width);
		before = name;
	}
}

/* If the path is too wide, its start is left out, because the end is nearer to the place. */
static struct value functions_value(struct ranking *ranking, size_t row)
{
	static const char omission[] = "...";
	const size_t room = ranking->room[FIELD_PATH] ? ranking->room[FIELD_PATH] : SIZE_MAX;
	SCRATCH_TEXT(whole, &ranking->scratch);
	const char *start, *next;

	add_functions(&whole, ranking->data, row, MIN(BRIEF_NAME_WIDTH, room - strlen("... > ")));
	start = text_string(&whole);
	if (text_width(start, strlen(start)) > room) {
		text_add(&ranking->scratch, omission);
		while (strlen(omission) + text_width(start, strlen(start)) > room &&
		       (next = strstr(start + 1, " > ")))
			start = next;
	}
	text_add(&ranking->scratch, start);
	return text_value(text_string(&ranking->scratch));
}

static void add_source(struct text *text, const struct bt_place *place, bool for_people)
{
	const struct bt_line line = bt_space_line(place->space, place->address);

	(for_people ? text_add_line : text_add_line_field)(text, &line);
}

static struct value steps_value(struct ranking *ranking, size_t row, enum field field)
{
	struct approach_rows *rows = ranking->data;
	struct text *text = &ranking->scratch;
	const size_t name_width = ranking->for_people ? BRIEF_NAME_WIDTH : SIZE_MAX;

	text_clear(text);
	if (field == FIELD_PATH && ranking->has_own_layout)
		return functions_value(ranking, row);
	for (uint32_t i = 0; i < rows->length; i++) {
		const struct bt_approach_step *step = step_of(rows, row, i);
		const size_t before = text->bytes.count;

		if (field == FIELD_PATH) {
			text_add(text, i ? " " : "");
			text_add_short_name(text, name_of(rows, &step->from), name_width);
			text_add(text, ">");
			text_add_short_name(text, name_of(rows, &step->to), name_width);
		} else {
			add_source(text, &step->from, ranking->for_people);
			text_add(text, text->bytes.count > before ? "\n" : "");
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
	const size_t page = MAX(host_width(table->output->host), PAGE_WIDTH);
	SCRATCH_TEXT(shortened, &table->output->text);

	text_add_short_name(&shortened, name, (page - BESIDE_NAMES) / 2);
	table_text(table, field, text_string(&shortened));
}

static void list_approach(struct ranking *ranking, size_t row)
{
	static const struct column_choice columns = {
		{ FIELD_KIND, FIELD_FROM_SYM, FIELD_TO_SYM, FIELD_SOURCE }, 4
	};
	struct approach_rows *rows = ranking->data;
	struct table table;

	table_begin(&table, &ranking->job->output, FORMAT_TABLE, fields, &columns, 0);
	table.max_width = SIZE_MAX;
	table.dispensable = UINT64_C(1) << FIELD_SOURCE;
	for (uint32_t i = 0; i < rows->length; i++) {
		const struct bt_approach_step *step = step_of(rows, row, i);

		table_text(&table, FIELD_KIND, bt_kind_name(step->kind));
		list_place(&table, FIELD_FROM_SYM, name_of(rows, &step->from));
		list_place(&table, FIELD_TO_SYM, name_of(rows, &step->to));
		text_clear(&rows->name);
		add_source(&rows->name, &step->from, true);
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
	tell_left_out(job, rows->found->complete, rows->found->left_out, rows->found->least_count);
	if (rows->found->left_out && job_goes_on(job))
		host_tell(job->host, "A smaller --depth makes fewer paths.");
	if (!rows->found->complete && !rows->found->too_long)
		tell_never_ran(job, job->request->to);
	else if (job_goes_on(job))
		tell_too_long(job, rows->found->complete, rows->found->too_long, "sequences");
	tell_gaps(job, rows->found->gaps);
	ranking->scratch.failed |= rows->name.failed;
	text_free(&rows->name);
}

static bool list_entries(const struct bt_copies *copies, const char *name, struct bt_places *goal,
			 struct bt_error *error)
{
	size_t count;
	const struct bt_copy *all = bt_copies_list(copies, &count);

	if (count > BT_MAX_PLACES)
		return bt_fail(error, "%s is in more than %d places; give an address", name,
			       BT_MAX_PLACES);
	goal->count = 0;
	for (const struct bt_copy *copy = all; copy < all + count; copy++) {
		const struct bt_function *container = &copy->container;

		/* GCC's NAME.part.N is the rest of a function, whose head is another copy. */
		if (copy->inlined)
			goal->items[goal->count++] =
				bt_place_beside(container->entry, copy->inlined->entry);
		else if (count == 1 || !container->name || !strstr(container->name, ".part."))
			goal->items[goal->count++] = container->entry;
	}
	return true;
}

/* A function is reached at the first instruction of any of its copies, and a part at its own. */
static bool find_goal(struct job *job, struct bt_places *goal, struct bt_error *error)
{
	const struct bt_walk walk = job_walk_options(job);
	const char *location = job->request->to;
	struct bt_copies *copies;
	bool ok;

	if (!names_function(location))
		return bt_places_find(job->recording, location, goal, error);
	copies = find_copies(job->host, job->recording, &walk, location, error);
	ok = copies && list_entries(copies, location, goal, error);
	bt_copies_free(copies);
	return ok;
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
	if (!find_goal(job, &goal, &error))
		return job->stopped ? STATUS_OK : tell_not_found(job, &error);
	approaches = bt_approaches_new(job->recording, &walk, &goal, rows.length, &error);
	if (!approaches)
		return status_after_failure(job, &error);
	rows.found = bt_approaches_ranking(approaches);
	print(&ranking, &rows);
	ranking_end(&ranking, true);
	bt_approaches_free(approaches);
	return STATUS_OK;
}
