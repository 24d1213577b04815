/* diff --flow and calls --explain: a row for each decision that only one side made. */
#include "plugin/diff/tables.h"
#include "plugin/rankings/columns.h"
#include "plugin/view/place_text.h"
#include "plugin/view/source_text.h"

#include <btplug/library_code.h>
#include <support/util.h>

enum {
	TABLE_ROWS = 10,    /* each takes up to three lines */
	DETAIL_INDENT = 10, /* at most */
	MIN_DETAIL_WIDTH = 40,
};

enum flow_column {
	FLOW_NUMBER,
	FLOW_ONLY,
	FLOW_SOURCE,
	FLOW_SYM,
	FLOW_DECISION,
	FLOW_COUNT,
	FLOW_STACK,
	FLOW_FOLDED_INSNS,
	FLOW_FOLDED_DECISIONS,
	FLOW_DSO,
	FLOW_FROM,
	FLOW_TO,
	FLOW_TID,
	FLOW_SCOPE,
	FLOW_TEXT,
	FLOW_LIBRARY,
	FLOW_CALL, /* --explain has this instead of FLOW_ONLY */
	FLOW_COLUMNS
};

static const struct column columns[FLOW_COLUMNS] = {
	[FLOW_NUMBER] = { "number", "#", COLUMN_NUMBER, 0 },
	[FLOW_ONLY] = { "only", "Only", COLUMN_TEXT, 0 },
	[FLOW_SOURCE] = { "source", "Source", COLUMN_TEXT, 0 },
	[FLOW_SYM] = { "sym", "Function", COLUMN_TEXT, 0 },
	[FLOW_DECISION] = { "decision", "Decision", COLUMN_TEXT, 0 },
	[FLOW_COUNT] = { "count", "Count", COLUMN_NUMBER, 0 },
	[FLOW_STACK] = { "stack", "Callers", COLUMN_LIST, 0 },
	[FLOW_FOLDED_INSNS] = { "folded_insns", "Folded", COLUMN_NUMBER, 0 },
	[FLOW_FOLDED_DECISIONS] = { "folded_decisions", "Folded decisions", COLUMN_NUMBER, 0 },
	[FLOW_DSO] = { "dso", "Binary", COLUMN_TEXT, 0 },
	[FLOW_FROM] = { "from", "From", COLUMN_TEXT, 0 },
	[FLOW_TO] = { "to", "To", COLUMN_TEXT, 0 },
	[FLOW_TID] = { "tid", "TID", COLUMN_NUMBER, 0 },
	[FLOW_SCOPE] = { "scope", "Scope", COLUMN_TEXT, 0 },
	[FLOW_TEXT] = { "text", "Text", COLUMN_REMARK, 0 },
	[FLOW_LIBRARY] = { "library", "In library code", COLUMN_TEXT, 0 },
	[FLOW_CALL] = { "call", "Call", COLUMN_NUMBER, 0 },
};

struct flow_table {
	const struct comparison *comparison;
	struct job *job;
	struct table table;
	bool for_people;
	struct source_files sources;
	struct text scratch;
};

/* A place as the user's source has it: without the library code that was inlined there. */
struct source_place {
	const struct bt_place *place;
	struct bt_source_frames frames;
	struct bt_line line;
};

static void read_source_place(struct source_place *at, const struct bt_place *place)
{
	at->place = place;
	at->line = bt_charged_frames(place, &at->frames);
}

/* Moves to the call that was inlined. Returns false if the place is in no inlined function. */
static bool leave_inlined(struct source_place *at)
{
	if (at->frames.count < 2)
		return false;
	at->line = at->frames.frames[--at->frames.count]->call;
	return true;
}

static struct bt_line charged_line(const struct bt_place *place)
{
	struct bt_source_frames frames;

	return bt_charged_frames(place, &frames);
}

static const char *inlined_name(const struct source_place *at)
{
	return at->frames.count > 1 ? at->frames.frames[at->frames.count - 1]->name : NULL;
}

/* Appends the function that has the line, or else the binary and the address. */
static void add_function(struct text *text, const struct source_place *at, bool for_people)
{
	const struct bt_location location = bt_space_locate(at->place->space, at->place->address);
	const char *name = inlined_name(at) ? inlined_name(at) : location.symbol;

	if (!name)
		text_add_place(text, &location, at->place->address);
	else
		(for_people ? text_add_brief_name : text_add)(text, name);
}

static void add_line_in_brackets(struct text *text, const struct bt_line *line)
{
	if (!line->file)
		return;
	text_add(text, " (");
	text_add_line(text, line);
	text_add(text, ")");
}

/* Returns the inlined library function that has the branch, with its line, or "". */
static const char *library_text(struct flow_table *flow, const struct bt_place *branch)
{
	const struct bt_line line = bt_space_line(branch->space, branch->address);
	struct bt_line charged = line;
	const char *name = bt_charge_library_code(branch, NULL, &charged);

	text_clear(&flow->scratch);
	if (name) {
		(flow->for_people ? text_add_brief_name : text_add)(&flow->scratch, name);
		add_line_in_brackets(&flow->scratch, &line);
	}
	return text_string(&flow->scratch);
}

static void add_sequel(struct text *text, const struct bt_decision *decision, bool for_people)
{
	const struct bt_place *from = &decision->branch, *to = &decision->sequel;
	const struct bt_line line = charged_line(to);
	const struct bt_line own = charged_line(from);
	const struct bt_location location = bt_space_locate(to->space, to->address);

	if (decision->is_sequel_called && location.symbol)
		(for_people ? text_add_brief_name : text_add)(text, location.symbol);
	else if (line.file && !same_line(&line, &own))
		text_add_line(text, &line);
	else
		text_add_place(text, &location, to->address);
}

static const char *decision_text(struct flow_table *flow, const struct bt_decision *decision)
{
	text_clear(&flow->scratch);
	text_add(&flow->scratch, decision->kind == BT_KIND_IND_CALL   ? "called "
				 : decision->kind == BT_KIND_IND_JUMP ? "jumped to "
				 : decision->is_taken                 ? "taken, to "
								      : "not taken, to ");
	add_sequel(&flow->scratch, decision, flow->for_people);
	return text_string(&flow->scratch);
}

static const char *source_line_text(struct flow_table *flow, const struct bt_decision *decision)
{
	const struct bt_line line = charged_line(&decision->branch);
	const char *text =
		line.file && !decision->is_of_old_build ? source_text(&flow->sources, &line) : NULL;

	return text ? text + strspn(text, " ") : NULL;
}

static void append_to_stack(struct flow_table *flow, const struct source_place *caller)
{
	text_clear(&flow->scratch);
	add_function(&flow->scratch, caller, flow->for_people);
	add_line_in_brackets(&flow->scratch, &caller->line);
	table_append(&flow->table, FLOW_STACK, text_string(&flow->scratch));
}

static void append_to_detail(struct flow_table *flow, const struct source_place *caller)
{
	text_add(&flow->scratch, flow->scratch.bytes.count ? " < " : "called from ");
	add_function(&flow->scratch, caller, true);
	add_line_in_brackets(&flow->scratch, &caller->line);
}

/* Passes the decision's first `count` call sites, and the inlined calls among them. */
static void list_callers(struct flow_table *flow, const struct bt_decision *decision, size_t count,
			 void (*append)(struct flow_table *flow, const struct source_place *caller))
{
	struct source_place at;

	for (size_t i = 0; i <= count; i++) {
		const struct bt_place place =
			i ? bt_place_at(decision->caller_space, decision->callers[i - 1])
			  : decision->branch;

		read_source_place(&at, &place);
		if (i)
			append(flow, &at);
		while (leave_inlined(&at))
			append(flow, &at);
	}
}

static void set_stack(struct flow_table *flow, const struct bt_decision *decision)
{
	if (!table_wants(&flow->table, FLOW_STACK))
		return;
	list_callers(flow, decision, decision->caller_count, append_to_stack);
	if (decision->has_more_callers)
		table_append(&flow->table, FLOW_STACK, "...");
}

static void print_row(struct flow_table *flow, const struct bt_decision *decision, size_t number)
{
	const struct bt_place *branch = &decision->branch;
	const struct bt_location location = bt_space_locate(branch->space, branch->address);
	struct table *table = &flow->table;
	struct source_place at;

	read_source_place(&at, branch);
	table_number(table, FLOW_NUMBER, number);
	table_text(table, FLOW_ONLY, decision->only == BT_NEW ? "new" : "old");
	if (table_wants(table, FLOW_CALL))
		table_number(table, FLOW_CALL, call_of_side(flow->comparison, decision->only));
	text_clear(&flow->scratch);
	if (at.line.file)
		(flow->for_people ? text_add_line : text_add_line_field)(&flow->scratch, &at.line);
	else if (flow->for_people && location.symbol)
		text_add_place(&flow->scratch, &location, branch->address);
	table_text(table, FLOW_SOURCE, text_string(&flow->scratch));
	text_clear(&flow->scratch);
	add_function(&flow->scratch, &at, flow->for_people);
	table_text(table, FLOW_SYM, text_string(&flow->scratch));
	table_text(table, FLOW_DECISION, decision_text(flow, decision));
	set_value(table, FLOW_COUNT, count_value(decision->count));
	set_stack(flow, decision);
	set_value(table, FLOW_FOLDED_INSNS, count_value(decision->folded_insns));
	set_value(table, FLOW_FOLDED_DECISIONS, count_value(decision->folded_decisions));
	set_value(table, FLOW_DSO,
		  place_value(&flow->scratch, branch, FIELD_DSO, flow->for_people));
	table_address(table, FLOW_FROM, branch->link_address);
	table_address(table, FLOW_TO, decision->next.link_address);
	if (decision->tid != BT_NO_ID)
		table_number(table, FLOW_TID, (uint64_t)decision->tid);
	table_text(table, FLOW_SCOPE, decision->is_in_runtime ? "runtime" : "program");
	if (table_wants(table, FLOW_TEXT))
		table_text(table, FLOW_TEXT, source_line_text(flow, decision));
	table_text(table, FLOW_LIBRARY, library_text(flow, branch));
	table_end_row(table);
}

static void print_detail(struct flow_table *flow, const char *detail)
{
	SCRATCH_TEXT(line, &flow->scratch);

	text_add_clipped(&line, detail,
			 MAX(host_width(flow->job->host), MIN_DETAIL_WIDTH) - DETAIL_INDENT);
	table_detail(&flow->table, text_string(&line));
}

/* The source text and the callers are too wide for columns, so they go under the row. */
static void print_details(struct flow_table *flow, const struct bt_decision *decision)
{
	const char *text = source_line_text(flow, decision);
	SCRATCH_TEXT(library, &flow->scratch);

	if (text && *text)
		print_detail(flow, text);
	if (*library_text(flow, &decision->branch)) {
		text_printf(&library, "the branch is in %s", text_string(&flow->scratch));
		print_detail(flow, text_string(&library));
	}
	text_clear(&flow->scratch);
	list_callers(flow, decision, decision->own_caller_count, append_to_detail);
	if (flow->scratch.bytes.count)
		print_detail(flow, text_string(&flow->scratch));
}

static void print_rows(const struct comparison *comparison, const struct column_choice *chosen,
		       const struct bt_decision *decisions, size_t count)
{
	struct job *job = comparison->job;
	struct flow_table flow = { comparison, job,
				   .for_people = job->request->format == FORMAT_TABLE,
				   .sources = source_files_for(job->request) };
	const bool has_own_layout = flow.for_people && !job->request->fields;

	if (job->request->explain && flow.for_people && count)
		text_add(&job->output.text, "\nDecisions that only one of the two calls made:\n");
	table_begin(&flow.table, &job->output, job->request->format, columns, chosen, 0);
	for (size_t i = 0; i < count && job_goes_on(job); i++) {
		if (has_own_layout && !job->request->explain && decisions[i].is_in_runtime &&
		    (!i || !decisions[i - 1].is_in_runtime))
			table_remark(&flow.table,
				     "In the runtime libraries, whose paths also vary by chance:");
		print_row(&flow, &decisions[i], i + 1);
		if (has_own_layout)
			print_details(&flow, &decisions[i]);
	}
	table_end(&flow.table);
	job->output.text.failed |= flow.scratch.failed || flow.sources.failed;
	text_free(&flow.scratch);
	source_files_free(&flow.sources);
	output_flush(&job->output);
}

bool choose_flow_columns(const struct comparison *comparison, struct column_choice *chosen)
{
	struct job *job = comparison->job;
	const uint8_t side = job->request->explain ? FLOW_CALL : FLOW_ONLY;
	const struct column_choice for_people = {
		{ FLOW_NUMBER, side, FLOW_COUNT, FLOW_FOLDED_INSNS, FLOW_SOURCE, FLOW_SYM,
		  FLOW_DECISION },
		7,
	};
	struct column_choice all = { 0 };

	for (unsigned id = 0; id < FLOW_CALL; id++)
		add_column(&all, id == FLOW_ONLY ? side : id, true);
	*chosen = job->request->format == FORMAT_TABLE ? for_people : all;
	return job_choose_columns(job, columns, &all, chosen);
}

static bool are_all_traces(const struct comparison *comparison)
{
	for (size_t i = 0; i <= comparison->olds.count; i++) {
		const struct job *job = job_of_run(comparison, i);

		if (job->summary->source == BT_SOURCE_PT)
			continue;
		host_tell(
			job->host,
			"--flow needs traces, and %s has samples, which can lack a decision by chance; record with Intel PT or btplug record --software",
			job->summary->path);
		return false;
	}
	return true;
}

static void list_positions(struct job *job, const struct bt_decision *decisions, size_t count,
			   row_positions *positions)
{
	for (size_t i = 0; i < count; i++) {
		const struct bt_diff_moment at = decisions[i].moment;
		const struct row_position row = { decisions[i].has_moment,
						  { at.thread, at.step, at.item } };

		job->output.text.failed |= !vec_push(positions, row);
	}
}

static void tell_of_rows(const struct job *job, const struct bt_decisions *decisions, size_t count,
			 size_t shown)
{
	const char *side = job->request->explain ? "call" : "side";

	if (!decisions->count)
		host_tell(job->host, "no rows: both %ss made the same decisions.", side);
	else if (decisions->items->is_in_runtime && !job->request->explain)
		host_tell(job->host,
			  "both sides made the same decisions outside the runtime libraries.");
	if (decisions->count)
		tell_rows_left_out(job, count, shown);
	if (shown && job->request->format == FORMAT_TABLE && !job->request->fields)
		host_tell(
			job->host,
			"Folded is the instructions from the decision until that %s was back on a common path, callees included.",
			side);
}

static bool passes_filters(const struct job *job, const struct bt_place *branch)
{
	const char *inlined = bt_space_inlined(branch->space, branch->address);
	struct source_place at;

	read_source_place(&at, branch);
	return dso_passes(job, branch->binary) &&
	       (symbol_passes(job, bt_space_locate(branch->space, branch->address).symbol) ||
		(inlined && symbol_passes(job, inlined)) ||
		(inlined_name(&at) && symbol_passes(job, inlined_name(&at))));
}

/* A slow call is better explained by what a decision led to than by when it came. */
static int costliest_first(const void *left, const void *right)
{
	const struct bt_decision *a = left, *b = right;

	if (a->folded_insns != b->folded_insns)
		return COMPARE(b->folded_insns, a->folded_insns);
	if (a->only != b->only)
		return COMPARE(b->only, a->only);
	return bt_place_compare(&a->branch, &b->branch) ?: bt_place_compare(&a->next, &b->next);
}

bool show_decisions(const struct comparison *comparison, const struct column_choice *chosen,
		    row_positions *positions)
{
	struct job *job = comparison->job;
	VEC(struct bt_decision) rows = { 0 };
	struct bt_decisions decisions;
	struct bt_error error;
	size_t shown;

	if (!bt_diff_flow(comparison->diff, job->request->unfold, &decisions, &error))
		return comparison_fail(comparison, &error);
	vec_each(decision, &decisions)
		if (!filters_rows(job->request) || passes_filters(job, &decision->branch))
			job->output.text.failed |= !vec_push(&rows, *decision);
	if (job->request->explain)
		vec_sort(&rows, costliest_first);
	shown = rows_to_show(job, rows.count, TABLE_ROWS);
	print_rows(comparison, chosen, rows.items, shown);
	if (positions)
		list_positions(job, rows.items, shown, positions);
	if (job_goes_on(job))
		tell_of_rows(job, &decisions, rows.count, shown);
	vec_free(&rows);
	return true;
}

enum status show_flow(struct comparison *comparison, row_positions *positions)
{
	struct column_choice chosen;

	if (!choose_flow_columns(comparison, &chosen))
		return STATUS_USAGE;
	return are_all_traces(comparison) && comparison_profile(comparison) &&
			       show_decisions(comparison, &chosen, positions)
		       ? STATUS_OK
		       : STATUS_UNUSABLE;
}
