/* diff and diff FUNC: a row for each function or source line whose cost has changed. */
#include "plugin/diff/changes.h"
#include "plugin/diff/tables.h"
#include "plugin/rankings/profile_view.h"
#include "plugin/view/notices.h"
#include "plugin/view/place_text.h"
#include "plugin/view/source_text.h"

enum {
	TABLE_ROWS = 20,
	TEXT_WIDTH = 48,
};

/* A measure has three columns in a row: the old value, the new value and the difference. */
enum cost_column {
	COST_SYM,
	COST_DSO,
	COST_OLD_COUNT,
	COST_NEW_COUNT,
	COST_OLD_INSNS,
	COST_NEW_INSNS,
	COST_DELTA_INSNS,
	COST_OLD_PER_CALL,
	COST_NEW_PER_CALL,
	COST_OLD_CYCLES,
	COST_NEW_CYCLES,
	COST_DELTA_CYCLES,
	COST_OLD_MISPREDICTS,
	COST_NEW_MISPREDICTS,
	COST_DELTA_MISPREDICTS,
	COST_CHANGE,
	COST_SOURCE,
	COST_TEXT,
	COST_COLUMNS
};

static const struct column columns[COST_COLUMNS] = {
	[COST_SYM] = { "sym", "Function", COLUMN_TEXT, 0 },
	[COST_DSO] = { "dso", "Binary", COLUMN_TEXT, 0 },
	[COST_OLD_COUNT] = { "old_count", "Old count", COLUMN_NUMBER, 0 },
	[COST_NEW_COUNT] = { "new_count", "New count", COLUMN_NUMBER, 0 },
	[COST_OLD_INSNS] = { "old_insns", "Old insns", COLUMN_NUMBER, 0 },
	[COST_NEW_INSNS] = { "new_insns", "New insns", COLUMN_NUMBER, 0 },
	[COST_DELTA_INSNS] = { "delta_insns", "Insns +/-", COLUMN_NUMBER, 0 },
	[COST_OLD_PER_CALL] = { "old_per_call", "Old each", COLUMN_NUMBER, 0 },
	[COST_NEW_PER_CALL] = { "new_per_call", "New each", COLUMN_NUMBER, 0 },
	[COST_OLD_CYCLES] = { "old_cycles", "Old cycles", COLUMN_NUMBER, 0 },
	[COST_NEW_CYCLES] = { "new_cycles", "New cycles", COLUMN_NUMBER, 0 },
	[COST_DELTA_CYCLES] = { "delta_cycles", "Cycles +/-", COLUMN_NUMBER, 0 },
	[COST_OLD_MISPREDICTS] = { "old_mispredicts", "Old mispred", COLUMN_NUMBER, 0 },
	[COST_NEW_MISPREDICTS] = { "new_mispredicts", "New mispred", COLUMN_NUMBER, 0 },
	[COST_DELTA_MISPREDICTS] = { "delta_mispredicts", "Mispred +/-", COLUMN_NUMBER, 0 },
	[COST_CHANGE] = { "change", "Change", COLUMN_TEXT, 0 },
	[COST_SOURCE] = { "source", "Source", COLUMN_TEXT, 0 },
	[COST_TEXT] = { "text", "Text", COLUMN_REMARK, 0 },
};

struct cost_table {
	struct job *job;
	struct column_choice chosen;
	struct basis basis;
	bool for_people;
	bool is_of_lines;
	struct table table;
	struct source_files sources;
	struct text scratch;
};

void set_measure(struct table *table, unsigned first, uint64_t old, uint64_t new)
{
	struct text *delta = table_cell(table, first + 2);

	set_value(table, first, count_value(old));
	set_value(table, first + 1, count_value(new));
	if (delta)
		text_add_difference(delta, old, new, table->format == FORMAT_TABLE);
}

static void set_count(struct cost_table *costs, const struct bt_diff_row *row,
		      const struct bt_diff_cost *cost, enum bt_side side)
{
	if (!has_count(row, side))
		return;
	set_value(&costs->table, COST_OLD_COUNT + side, count_value(cost->count));
	set_value(&costs->table, COST_OLD_PER_CALL + side,
		  ratio_value((double)cost->insns, (double)cost->count, 1));
}

static void set_name(struct cost_table *costs, const struct bt_diff_row *row)
{
	SCRATCH_TEXT(name, &costs->scratch);

	(costs->for_people ? text_add_brief_name : text_add)(&name, row_name(&costs->scratch, row));
	table_text(&costs->table, COST_SYM, text_string(&name));
}

static void set_source(struct cost_table *costs, const struct bt_diff_row *row)
{
	const struct bt_line line = costs->is_of_lines
					    ? row->line
					    : bt_space_line(row->place.space, row->place.address);
	const char *text = line.file && !row->is_of_old_build && costs->is_of_lines
				   ? source_text(&costs->sources, &line)
				   : NULL;

	text_clear(&costs->scratch);
	(costs->for_people ? text_add_line : text_add_line_field)(&costs->scratch, &line);
	table_text(&costs->table, COST_SOURCE, text_string(&costs->scratch));
	if (!text)
		return;
	text_clear(&costs->scratch);
	text_add_clipped(&costs->scratch, text + strspn(text, " "),
			 costs->for_people ? TEXT_WIDTH : SIZE_MAX);
	table_text(&costs->table, COST_TEXT, text_string(&costs->scratch));
}

static void print_row(struct cost_table *costs, const struct change *change)
{
	const struct bt_diff_cost *old = &change->old, *new = &change->new;
	const struct bt_diff_row *row = change->row;
	struct table *table = &costs->table;

	set_name(costs, row);
	set_value(table, COST_DSO,
		  place_value(&costs->scratch, &row->place, FIELD_DSO, costs->for_people));
	set_count(costs, row, old, BT_OLD);
	set_count(costs, row, new, BT_NEW);
	set_measure(table, COST_OLD_INSNS, old->insns, new->insns);
	if (costs->basis.has_cycles)
		set_measure(table, COST_OLD_CYCLES, old->cycles, new->cycles);
	if (costs->basis.has_prediction)
		set_measure(table, COST_OLD_MISPREDICTS, old->mispredicts, new->mispredicts);
	table_text(table, COST_CHANGE, change_text(change, costs->is_of_lines));
	if ((table_wants(table, COST_SOURCE) || table_wants(table, COST_TEXT)) &&
	    (row->has_entry || costs->is_of_lines))
		set_source(costs, row);
	table_end_row(table);
}

static void choose_own_layout(struct cost_table *costs)
{
	struct column_choice *chosen = &costs->chosen;

	chosen->count = 0;
	add_column(chosen, COST_DELTA_CYCLES, costs->basis.has_cycles);
	add_column(chosen, COST_DELTA_INSNS, true);
	add_column(chosen, COST_DELTA_MISPREDICTS, costs->basis.has_prediction);
	for (unsigned column = COST_OLD_COUNT; column <= COST_NEW_COUNT; column++)
		add_column(chosen, column, true);
	for (unsigned column = COST_OLD_PER_CALL; column <= COST_NEW_PER_CALL; column++)
		add_column(chosen, column, !costs->is_of_lines);
	add_column(chosen, COST_CHANGE, true);
	add_column(chosen, costs->is_of_lines ? COST_SOURCE : COST_DSO, true);
	add_column(chosen, costs->is_of_lines ? COST_TEXT : COST_SYM, true);
}

/* A function's source line is not a default field, because reading line tables is slow. */
static bool choose_columns(struct cost_table *costs)
{
	struct column_choice allowed = { 0 };

	for (unsigned column = 0; column < COST_COLUMNS; column++) {
		add_column(&allowed, column, column != COST_TEXT || costs->is_of_lines);
		add_column(&costs->chosen, column, column < COST_SOURCE || costs->is_of_lines);
	}
	if (costs->for_people)
		choose_own_layout(costs);
	return job_choose_columns(costs->job, columns, &allowed, &costs->chosen);
}

static void print_rows(struct cost_table *costs, const struct change *changes, size_t count)
{
	struct job *job = costs->job;

	table_begin(&costs->table, &job->output, job->request->format, columns, &costs->chosen, 0);
	for (size_t i = 0; i < count && job_goes_on(job); i++)
		print_row(costs, &changes[i]);
	table_end(&costs->table);
	job->output.text.failed |= costs->scratch.failed || costs->sources.failed;
	text_free(&costs->scratch);
	source_files_free(&costs->sources);
	output_flush(&job->output);
}

static void tell_totals(const struct cost_table *costs)
{
	const struct bt_diff_cost *totals = costs->basis.totals;
	const struct host *host = costs->job->host;
	SCRATCH_TEXT(text, &costs->job->output.text);

	if (costs->basis.is_sampled) {
		host_tell(
			host,
			"these are samples, so the old numbers are scaled to the new total; noise is a change within sampling error.");
		return;
	}
	text_add_growth(&text, totals[BT_OLD].insns, totals[BT_NEW].insns, "instructions");
	if (costs->basis.has_cycles) {
		text_add(&text, ", and from ");
		text_add_growth(&text, totals[BT_OLD].cycles, totals[BT_NEW].cycles, "cycles");
	}
	host_tell(host, "the total went from %s.", text_string(&text));
}

/* A name can fit several functions, such as overloads or the instances of a template. */
static void tell_of_lines(struct job *job, const struct bt_diff_rows *rows)
{
	uint64_t totals[BT_SIDE_COUNT] = { 0 };
	SCRATCH_TEXT(text, &job->output.text);
	struct map names = { 0 };

	vec_each(row, rows) {
		totals[BT_OLD] += row->costs[BT_OLD].insns;
		totals[BT_NEW] += row->costs[BT_NEW].insns;
		text.failed |= !map_put(&names, hash_text(row->name), 0, 1);
	}
	if (names.count > 1)
		host_tell(job->host,
			  "these are the lines of %zu functions; --fields +sym names them.",
			  names.count);
	text_add_growth(&text, totals[BT_OLD], totals[BT_NEW], "instructions");
	host_tell(job->host, "all the lines together went from %s.", text_string(&text));
	map_free(&names);
}

static bool list_rows(const struct comparison *comparison, struct bt_diff_rows *rows)
{
	const char *function = comparison->job->request->argument;
	struct bt_diff_rows own;
	struct bt_error error;

	if (!(function ? bt_diff_lines(comparison->diff, function, rows, &error)
	      : comparison->job->request->children
		      ? bt_diff_functions_with_callees(comparison->diff, &own, rows, &error)
		      : bt_diff_functions(comparison->diff, rows, &error)))
		return comparison_fail(comparison, &error);
	if (function && !rows->count)
		host_tell(
			comparison->job->host,
			"there is no recording '%s', and no function of that name ran on either side",
			function);
	return !function || rows->count;
}

static bool show(struct cost_table *costs, const struct comparison *comparison)
{
	struct job *job = costs->job;
	change_list changes = { 0 };
	struct bt_diff_rows rows;
	size_t count = 0, shown;

	if (!list_rows(comparison, &rows))
		return false;
	job->output.text.failed |= !changes_list(&changes, &costs->basis, &rows);
	vec_each(change, &changes)
		if (!repeats_callee(job->request, change->row) &&
		    dso_passes(job, change->row->place.binary) &&
		    symbol_passes(job, change->row->name))
			changes.items[count++] = *change;
	shown = rows_to_show(job, count, TABLE_ROWS);
	print_rows(costs, changes.items, shown);
	if (job_goes_on(job)) {
		if (!changes.count)
			host_tell(job->host, "no rows: every %s has the same cost on both sides.",
				  costs->is_of_lines ? "line" : "function");
		else
			tell_rows_left_out(job, count, shown);
		if (costs->basis.is_sampled || (costs->for_people && !costs->is_of_lines))
			tell_totals(costs);
		else if (costs->for_people)
			tell_of_lines(job, &rows);
		if (job->request->has_growth_limit && filters_rows(job->request))
			host_tell(
				job->host,
				"--dso and --symbols only choose rows; --fail-above judges the total, or with --under that of a function.");
	}
	vec_free(&changes);
	return true;
}

static bool can_judge_growth(const struct comparison *comparison)
{
	for (size_t side = 0; comparison->job->request->has_growth_limit && side < BT_SIDE_COUNT;
	     side++) {
		const struct job *job = job_of_run(comparison, side);
		const bool has_gaps = bt_diff_totals(comparison->diff, side)->gaps;

		if (job->summary->source == BT_SOURCE_PT && !has_gaps)
			continue;
		host_tell(job->host, "--fail-above needs a run's total, and %s has %s",
			  job->summary->path,
			  job->summary->source == BT_SOURCE_PT ? "gaps" : "only samples");
		job_tell_missing(job);
		return false;
	}
	return true;
}

/* Instructions are judged even if there are cycles, because only instructions are repeatable. */
static bool has_grown_too_much(const struct cost_table *costs)
{
	const struct request *request = costs->job->request;
	const uint64_t old = costs->basis.totals[BT_OLD].insns,
		       new = costs->basis.totals[BT_NEW].insns;
	SCRATCH_TEXT(text, &costs->job->output.text);

	if (!request->has_growth_limit || new <= old ||
	    (unsigned __int128)(new - old) * 100 * 1000000000 <=
		    (unsigned __int128)old * request->growth_limit)
		return false;
	text_add_growth(&text, old, new, "instructions");
	host_tell(costs->job->host, "going from %s is more than --fail-above allows.",
		  text_string(&text));
	return true;
}

enum status show_costs(struct comparison *comparison)
{
	struct job *job = comparison->job;
	struct cost_table costs = { job, .for_people = job->request->format == FORMAT_TABLE,
				    .is_of_lines = job->request->argument,
				    .sources = source_files_for(job->request) };

	if (!comparison_profile(comparison) || !basis_read(&costs.basis, comparison))
		return STATUS_UNUSABLE;
	if (!choose_columns(&costs))
		return STATUS_USAGE;
	if (!can_judge_growth(comparison) || !show(&costs, comparison))
		return STATUS_UNUSABLE;
	return has_grown_too_much(&costs) ? STATUS_GROWN : STATUS_OK;
}
