/* calls --explain: a row for each function whose cost differs between two calls. */
#include "plugin/diff/changes.h"
#include "plugin/diff/tables.h"
#include "plugin/rankings/columns.h"
#include "plugin/view/place_text.h"

#include <inttypes.h>

enum {
	TABLE_ROWS = 10
};

/* A measure has six columns in a row: these three for a function itself, and then with callees. */
enum measure_column {
	OF_TYPICAL,
	OF_EXPLAINED,
	OF_DELTA,
	WITH_CALLEES,
	MEASURE_COLUMNS = 2 * WITH_CALLEES
};

enum extra_column {
	EXTRA_SYM,
	EXTRA_DSO,
	EXTRA_TYPICAL_COUNT,
	EXTRA_COUNT,
	EXTRA_INSNS,
	EXTRA_CYCLES = EXTRA_INSNS + MEASURE_COLUMNS,
	EXTRA_NS = EXTRA_CYCLES + MEASURE_COLUMNS,
	EXTRA_OFF_NS = EXTRA_NS + MEASURE_COLUMNS,
	EXTRA_CHANGE = EXTRA_OFF_NS + MEASURE_COLUMNS,
	EXTRA_TYPICAL_CALL,
	EXTRA_SOURCE,
	EXTRA_COLUMNS
};

/* clang-format off */
#define COLUMNS_OF(name, title) \
	{ "typical_" name, "Typical " title, COLUMN_NUMBER, 0 }, \
	{ name, "Self " title, COLUMN_NUMBER, 0 }, \
	{ "delta_" name, "Extra " title, COLUMN_NUMBER, 0 }, \
	{ "typical_total_" name, "Typical total " title, COLUMN_NUMBER, 0 }, \
	{ "total_" name, "Total " title, COLUMN_NUMBER, 0 }, \
	{ "delta_total_" name, "With callees", COLUMN_NUMBER, 0 }
/* clang-format on */

static const struct column columns[EXTRA_COLUMNS] = {
	[EXTRA_SYM] = { "sym", "Function", COLUMN_TEXT, 0 },
	[EXTRA_DSO] = { "dso", "Binary", COLUMN_TEXT, 0 },
	[EXTRA_TYPICAL_COUNT] = { "typical_count", "Typical count", COLUMN_NUMBER, 0 },
	[EXTRA_COUNT] = { "count", "Count", COLUMN_NUMBER, 0 },
	[EXTRA_INSNS] = COLUMNS_OF("insns", "insns"),
	[EXTRA_CYCLES] = COLUMNS_OF("cycles", "cycles"),
	[EXTRA_NS] = COLUMNS_OF("ns", "ns"),
	[EXTRA_OFF_NS] = COLUMNS_OF("off_ns", "off ns"),
	[EXTRA_CHANGE] = { "change", "Change", COLUMN_TEXT, 0 },
	[EXTRA_TYPICAL_CALL] = { "typical_call", "Typical call", COLUMN_NUMBER, 0 },
	[EXTRA_SOURCE] = { "source", "Source", COLUMN_TEXT, 0 },
};

static const enum field measures[] = { FIELD_INSNS, FIELD_CYCLES, FIELD_NS, FIELD_OFF_NS };

struct extra_row {
	const struct bt_diff_row *own, *total;
	uint64_t rank, tie_rank; /* rows with a higher rank are shown first */
};

struct extra_table {
	const struct comparison *comparison;
	struct table table;
	struct text scratch;
};

static unsigned first_column_of(enum field measure)
{
	return measure == FIELD_CYCLES   ? EXTRA_CYCLES
	       : measure == FIELD_NS     ? EXTRA_NS
	       : measure == FIELD_OFF_NS ? EXTRA_OFF_NS
					 : EXTRA_INSNS;
}

static uint64_t cost_of(const struct bt_diff_row *row, enum bt_side side, enum field measure)
{
	const struct bt_diff_cost *cost = &row->costs[side];

	return measure == FIELD_CYCLES   ? cost->cycles
	       : measure == FIELD_NS     ? cost->nanoseconds
	       : measure == FIELD_OFF_NS ? cost->off_nanoseconds
					 : cost->insns;
}

static uint64_t change_of(const struct bt_diff_row *row, enum field measure)
{
	const uint64_t old = cost_of(row, BT_OLD, measure), new = cost_of(row, BT_NEW, measure);

	return MAX(old, new) - MIN(old, new);
}

bool choose_extra_cost_columns(struct job *job, enum field measure, struct column_choice *chosen)
{
	const unsigned first = first_column_of(measure);
	struct column_choice all = { 0 };

	for (unsigned id = 0; id < EXTRA_COLUMNS; id++)
		add_column(&all, id, true);
	/* The source line is not a default field, because reading line tables is slow. */
	*chosen = all;
	chosen->count = EXTRA_SOURCE;
	if (job->request->format == FORMAT_TABLE) {
		chosen->count = 0;
		add_column(chosen, first + OF_DELTA, true);
		add_column(chosen, first + WITH_CALLEES + OF_DELTA, true);
		add_column(chosen, EXTRA_INSNS + OF_DELTA, measure != FIELD_INSNS);
		add_column(chosen, EXTRA_COUNT, true);
		add_column(chosen, EXTRA_TYPICAL_COUNT, true);
		add_column(chosen, EXTRA_DSO, true);
		add_column(chosen, EXTRA_SYM, true);
	}
	return job_choose_columns(job, columns, &all, chosen);
}

static void print_row(struct extra_table *extra, const struct extra_row *row)
{
	const struct job *job = extra->comparison->job;
	const bool for_people = job->request->format == FORMAT_TABLE;
	const struct bt_diff_row *own = row->own;
	const struct change change = { own, own->costs[BT_OLD], .new = own->costs[BT_NEW] };
	struct table *table = &extra->table;
	SCRATCH_TEXT(name, &extra->scratch);

	(for_people ? text_add_brief_name : text_add)(&name, row_name(&extra->scratch, own));
	table_text(table, EXTRA_SYM, text_string(&name));
	set_value(table, EXTRA_DSO,
		  place_value(&extra->scratch, &own->place, FIELD_DSO, for_people));
	set_value(table, EXTRA_TYPICAL_COUNT, count_if(has_count(own, BT_OLD), change.old.count));
	set_value(table, EXTRA_COUNT, count_if(has_count(own, BT_NEW), change.new.count));
	for (const enum field *measure = measures; measure < measures + ARRAY_SIZE(measures);
	     measure++) {
		if (!recording_fills(job->summary, *measure))
			continue;
		set_measure(table, first_column_of(*measure), cost_of(own, BT_OLD, *measure),
			    cost_of(own, BT_NEW, *measure));
		set_measure(table, first_column_of(*measure) + WITH_CALLEES,
			    cost_of(row->total, BT_OLD, *measure),
			    cost_of(row->total, BT_NEW, *measure));
	}
	table_text(table, EXTRA_CHANGE, change_text(&change, false));
	table_number(table, EXTRA_TYPICAL_CALL, call_of_side(extra->comparison, BT_OLD));
	if (table_wants(table, EXTRA_SOURCE) && own->has_entry)
		set_value(table, EXTRA_SOURCE,
			  place_value(&extra->scratch, &own->place, FIELD_SOURCE, for_people));
	table_end_row(table);
}

static void print_rows(const struct comparison *comparison, const struct column_choice *chosen,
		       const struct extra_row *rows, size_t count)
{
	struct job *job = comparison->job;
	struct extra_table extra = { .comparison = comparison };

	if (job->request->format == FORMAT_TABLE && count)
		text_add(&job->output.text, "\nWhere the costs differ:\n");
	table_begin(&extra.table, &job->output, job->request->format, columns, chosen, 0);
	for (size_t i = 0; i < count && job_goes_on(job); i++)
		print_row(&extra, &rows[i]);
	table_end(&extra.table);
	job->output.text.failed |= extra.scratch.failed;
	text_free(&extra.scratch);
	output_flush(&job->output);
}

static int by_rank(const void *left, const void *right)
{
	const struct extra_row *a = left, *b = right;

	if (a->rank != b->rank)
		return COMPARE(b->rank, a->rank);
	return a->tie_rank != b->tie_rank ? COMPARE(b->tie_rank, a->tie_rank)
					  : COMPARE(a->own, b->own);
}

bool show_extra_costs(const struct comparison *comparison, enum field measure, const char *unit,
		      const struct column_choice *chosen)
{
	struct job *job = comparison->job;
	const bool by_total = job->request->children;
	VEC(struct extra_row) rows = { 0 };
	struct bt_diff_rows own, totals;
	struct bt_error error;
	size_t shown;

	if (!bt_diff_functions_with_callees(comparison->diff, &own, &totals, &error))
		return comparison_fail(comparison, &error);
	for (size_t i = 0; i < own.count; i++) {
		const uint64_t in_own = change_of(&own.items[i], measure);
		const uint64_t in_total = change_of(&totals.items[i], measure);
		const struct extra_row row = { &own.items[i], &totals.items[i],
					       by_total ? in_total : in_own,
					       by_total ? in_own : in_total };

		if ((in_own || in_total) && !repeats_callee(job->request, row.own))
			job->output.text.failed |= !vec_push(&rows, row);
	}
	vec_sort(&rows, by_rank);
	shown = rows_to_show(job, rows.count, TABLE_ROWS);
	print_rows(comparison, chosen, rows.items, shown);
	if (job_goes_on(job) && !rows.count)
		host_tell(job->host, "no rows: every function took the same %s in both calls.",
			  unit);
	else if (job_goes_on(job))
		tell_rows_left_out(job, rows.count, shown);
	vec_free(&rows);
	return true;
}
