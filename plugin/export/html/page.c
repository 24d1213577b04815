/*
 * Writes the HTML report: a summary of the recording, the hot functions and branches, and then a
 * section for each of the hottest functions.
 */
#include "plugin/export/html/flame.h"
#include "plugin/export/writers.h"
#include "plugin/view/malloc_tuning.h"
#include "plugin/view/notices.h"

#include <btplug/version.h>

enum {
	FUNCTION_ROWS = 20,
	BRANCH_ROWS = 10,
	FEATURED = 10,
	LEAST_FEATURED_PERCENT = 1,
	LONG_HISTORY = 10000000, /* branches */
	PATHS_IN_LONG_HISTORY = 3,
	MAX_NAMED_FILES = 4,
};

static bool is_featured(const struct report *report, struct ranking *ranking, size_t row,
			const struct request *asked)
{
	const struct bt_function_cost *function =
		(const struct bt_function_cost *)((const struct profile_view *)ranking->data)
			->rows +
		row;
	const struct bt_place *entry = &function->function.entry;
	const struct value share = ranking_cell(ranking, row, FIELD_PERCENT);

	if (!function->function.size || !function->insns ||
	    !bt_space_locate(entry->space, entry->address).has_code)
		return false;
	if (asked->has_limit)
		return report->featured.count < asked->limit;
	return report->featured.count < FEATURED &&
	       (!report->featured.count ||
		(share.type == VALUE_REAL && share.real >= LEAST_FEATURED_PERCENT));
}

/* The title is the name of the thread that took the hottest branch. */
static const char *title_of(const struct report *report)
{
	const struct bt_branch *hottest = report->counts->branches;

	for (size_t i = 0; i < report->counts->branch_count; i++)
		if (report->counts->branches[i].count > hottest->count)
			hottest = &report->counts->branches[i];
	return hottest && hottest->comm ? hottest->comm : report->job->summary->path;
}

static void add_head(struct report *report)
{
	flame_page_begin(report->out);
	report_text(report, title_of(report));
	text_printf(report->out,
		    ": branch profile</title>\n<style>\n%s</style>\n</head>\n<body>\n<h1>",
		    report_style);
	report_text(report, title_of(report));
	text_add(report->out, "</h1>\n");
}

static void add_origin(struct report *report)
{
	const struct bt_summary *summary = report->job->summary;
	const struct bt_recording *member;

	text_add(report->out, summary->source == BT_SOURCE_LBR ? "<p>Sampled branch stacks"
			      : summary->source == BT_SOURCE_SAMPLES
				      ? "<p>Branches that perf decoded"
			      : summary->software ? "<p>Every branch, by the software recorder,"
						  : "<p>Every branch, by Intel PT,");
	for (size_t i = 0;
	     i < MAX_NAMED_FILES && (member = bt_recording_member(report->job->recording, i));
	     i++) {
		text_add(report->out, i ? ", " : " from ");
		report_text(report, bt_recording_summary(member)->path);
	}
	if (summary->member_count > MAX_NAMED_FILES)
		text_printf(report->out, " and %zu more", summary->member_count - MAX_NAMED_FILES);
	if (summary->cpu_name && !summary->software) {
		text_add(report->out, " &middot; ");
		report_text(report, summary->cpu_name);
	}
	text_add(report->out, "</p>\n");
}

static void add_figure(struct report *report, struct value value, const char *label)
{
	if (value.type == VALUE_UNKNOWN)
		return;
	text_add(report->out, "<div><b>");
	report_value(report, value);
	text_printf(report->out, "</b>%s</div>\n", label);
}

static void add_figures(struct report *report, size_t function_count)
{
	const struct bt_counts *counts = report->counts;
	uint64_t timed_insns = 0, judged = 0, mispredicted = 0;

	for (size_t i = 0; i < counts->block_count; i++)
		timed_insns += counts->blocks[i].cost.insns;
	for (size_t i = 0; i < counts->branch_count; i++) {
		judged += counts->branches[i].judged;
		mispredicted += counts->branches[i].mispredicted;
	}
	text_add(report->out, "<div class=figures>\n");
	add_figure(report, count_if(counts->insns, counts->insns), "instructions");
	add_figure(report, count_value(counts->retired), "taken branches");
	add_figure(report, count_if(counts->cycles, counts->cycles), "cycles");
	add_figure(report, ratio_value((double)timed_insns, (double)counts->cycles, 2), "IPC");
	add_figure(report, percent_value(mispredicted, judged), "% of taken mispredicted");
	add_figure(report, count_if(function_count, function_count), "functions");
	add_figure(report, count_if(counts->gaps, counts->gaps), "gaps");
	text_add(report->out, "</div>\n");
}

/* Repeats the messages in the report, because its reader may not have seen them. */
static void add_notes(struct report *report)
{
	struct exporter *exporter = report->exporter;
	const struct job *job = report->job;
	/* Only useful to the report's author. */
	const char *advice = symfs_advice(job->recording);

	exporter->is_muted = true;
	if (job->summary->synthetic)
		host_tell(
			job->host,
			"The cycles, prediction and speculation here are synthetic: made up, not measured.");
	if (job->summary->software)
		host_tell(
			job->host,
			"The software recorder has no cycles or prediction; shares are of instructions.");
	if (job->summary->source == BT_SOURCE_LBR)
		host_tell(job->host, "Counts are of what the samples hold, not of the whole run.");
	if (why_no_runs(job))
		host_tell(job->host, "Only calls and branches are counted: %s.", why_no_runs(job));
	if (job_selects(job))
		host_tell(job->host, "This is a selection of the recording, not all of it.");
	tell_hybrid(job);
	tell_warnings(job->host, job->recording);
	export_tell_losses(exporter);
	exporter->is_muted = false;
	text_string(&exporter->notes);
	if (exporter->notes.failed) {
		report->out->failed = true;
		return;
	}
	for (char *rest = exporter->notes.bytes.items, *line; (line = strsep(&rest, "\n")) && rest;)
		if (!advice || strcmp(line, advice) != 0)
			report_note(report, line);
}

static bool name_cell(struct report *report, struct ranking *ranking, size_t row, enum field field)
{
	const struct bt_function *function =
		&((const struct bt_function_cost *)((const struct profile_view *)ranking->data)
			  ->rows)[row]
			 .function;
	const size_t section = report_section_of(report, &function->entry);

	if (field != FIELD_SYM || !function->size)
		return false;
	text_printf(report->out, section ? "<td class=t><a href=\"#f%zu\">" : "<td class=t>",
		    section);
	report_function_name(report, function);
	text_add(report->out, section ? "</a></td>" : "</td>");
	return true;
}

static struct value cell_with_total(struct ranking *ranking, size_t row, enum field field)
{
	const struct profile_view *view = ranking->data;
	const struct bt_function_cost *own = (const struct bt_function_cost *)view->rows + row;

	return field == FIELD_TOTAL_PERCENT
		       ? function_total_percent(view->context, ranking->job, &own->function)
		       : function_shape.cell(ranking, row, field);
}

static void add_totals(struct report *report, const struct ranking *functions)
{
	static const uint8_t columns[] = { FIELD_TOTAL_PERCENT, FIELD_PERCENT, FIELD_COUNT,
					   FIELD_DSO,           FIELD_SYM,     FIELD_NONE };
	static const struct ranking_shape shape = { columns, columns,
						    .share_field = FIELD_TOTAL_PERCENT,
						    .cell = cell_with_total };
	struct ranking ranking;

	report_rank(report, &ranking, &shape, functions->data, functions->row_count, FUNCTION_ROWS);
	text_add(
		report->out,
		"<h3>With their callees</h3>\n<p>Total% includes a function's callees, and counts recursion once.");
	if (report->job->summary->source == BT_SOURCE_LBR && !has_call_stacks(report->job->summary))
		text_add(report->out, " A call has only the cost that its sample shows.");
	text_add(report->out, "</p>\n");
	report_table(report, &ranking, name_cell);
	ranking_end(&ranking, false);
}

static void add_functions(struct report *report, struct ranking *ranking)
{
	ranking->shown.count =
		MIN(ranking->shown.count, MAX(report->featured.count, FUNCTION_ROWS));
	ranking_omit(ranking, FIELD_INLINED_IN);
	text_printf(report->out,
		    "<h2 id=functions>Hot functions</h2>\n<p>The first %zu of %zu, by their %s. "
		    "Count is the calls. No figure includes a function's callees.</p>\n",
		    ranking->shown.count, ranking->row_count,
		    why_no_runs(report->job) ? "calls"
		    : report->counts->cycles ? "cycles"
					     : "instructions");
	report_table(report, ranking, name_cell);
}

static int by_ends(const void *left, const void *right)
{
	const struct bt_branch *a = left, *b = right;
	int order = bt_place_compare(&a->from, &b->from);

	order = order ? order : bt_place_compare(&a->to, &b->to);
	return order ? order : COMPARE(a->kind, b->kind);
}

static void add_to_branch(struct bt_branch *sum, const struct bt_branch *branch)
{
	sum->count += branch->count;
	sum->aborted += branch->aborted;
	sum->judged += branch->judged;
	sum->mispredicted += branch->mispredicted;
	for (size_t i = 0; i < ARRAY_SIZE(sum->speculation); i++)
		sum->speculation[i] += branch->speculation[i];
	sum->led_astray += branch->led_astray;
	bt_cost_add(&sum->cost, &branch->cost);
}

static void count_sources(struct bt_branch *branches, size_t count)
{
	for (size_t first = 0, past = 0; first < count;) {
		uint64_t sum = 0;

		while (past < count &&
		       !bt_place_compare(&branches[past].from, &branches[first].from))
			sum += branches[past++].count;
		while (first < past)
			branches[first++].source_count = sum;
	}
}

/*
 * A profile lists a branch once for each thread name. The report has no column for the name, so it
 * adds them up.
 */
static bool merge_branches(struct report *report)
{
	struct bt_branch *last = NULL;

	for (size_t i = 0; i < report->counts->branch_count; i++)
		if (!vec_push(&report->branches, report->counts->branches[i]))
			return false;
	vec_sort(&report->branches, by_ends);
	vec_each(branch, &report->branches) {
		if (last && !by_ends(last, branch)) {
			add_to_branch(last, branch);
			continue;
		}
		last = last ? last + 1 : report->branches.items;
		*last = *branch;
	}
	report->branches.count = last ? (size_t)(last - report->branches.items) + 1 : 0;
	count_sources(report->branches.items, report->branches.count);
	return true;
}

static void add_branches(struct report *report, const char *heading, const char *sort)
{
	const uint8_t columns[] = { sort ? FIELD_MISPREDICTS : FIELD_PERCENT,
				    FIELD_COUNT,
				    FIELD_MISPRED,
				    FIELD_CYCLES_MEAN,
				    FIELD_WRONG_PATH,
				    FIELD_KIND,
				    FIELD_SOURCE,
				    FIELD_FROM_SYM,
				    FIELD_TO_SYM };
	const struct bt_counts merged = { .branches = report->branches.items,
					  .branch_count = report->branches.count,
					  .retired = report->counts->retired };
	struct profile_view view = { .counts = &merged };
	struct ranking *ranking = &view.ranking;
	bool has_lines = false;

	report->request.sort = sort;
	report_rank(report, ranking, &branch_shape, &view, merged.branch_count, BRANCH_ROWS);
	report->request.sort = NULL;
	ranking->chosen.count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		if (recording_fills(report->job->summary, columns[i]))
			ranking->chosen.ids[ranking->chosen.count++] = columns[i];
	while (sort && ranking->shown.count &&
	       !merged.branches[*vec_last(&ranking->shown)].mispredicted)
		ranking->shown.count--;
	vec_each(row, &ranking->shown)
		has_lines |= ranking_cell(ranking, *row, FIELD_SOURCE).type != VALUE_UNKNOWN;
	if (!has_lines)
		ranking_omit(ranking, FIELD_SOURCE);
	if (ranking->shown.count) {
		text_add(report->out, heading);
		report_table(report, ranking, NULL);
	}
	ranking_end(ranking, false);
}

static bool has_stacks(const struct report *report)
{
	return report->stacks.total;
}

static void add_contents(struct report *report)
{
	text_printf(
		report->out,
		"<nav><a href=\"#functions\">Hot functions</a>%s<a href=\"#branches\">Hot branches</a>",
		has_stacks(report) ? "<a href=\"#stacks\">Call stacks</a>" : "");
	for (size_t i = 0; i < MIN(report->featured.count, FEATURED); i++) {
		text_printf(report->out, "<a href=\"#f%zu\"><code>", i + 1);
		report_function_name(report, &report->featured.items[i]->function);
		text_add(report->out, "</code></a>");
	}
	text_add(report->out, "</nav>\n");
}

static void shorten_names(struct report *report, const struct ranking *functions)
{
	const struct bt_function_cost *rows = ((const struct profile_view *)functions->data)->rows;
	SCRATCH_TEXT(name, report->out);

	for (size_t i = 0; i < MIN(functions->shown.count, FUNCTION_ROWS); i++)
		short_names_add(&report->names,
				whole_name(&name, &rows[functions->shown.items[i]].function));
	vec_each(row, &report->featured)
		short_names_add(&report->names, whole_name(&name, &(*row)->function));
	short_names_fit(&report->names, REPORT_NAME_WIDTH);
}

static bool add_body(struct report *report, struct ranking *functions)
{
	shorten_names(report, functions);
	add_head(report);
	add_origin(report);
	add_figures(report, functions->row_count);
	add_notes(report);
	add_contents(report);
	add_functions(report, functions);
	if (report->totals.by_entry.count)
		add_totals(report, functions);
	if (has_stacks(report))
		report_flame_graph(report);
	add_branches(
		report,
		"<h2 id=branches>Hot branches</h2>\n<p>Percent is a share of all the branches that were "
		"taken. An indirect branch shows each target's share after its name.</p>\n",
		NULL);
	if (report->job->summary->has_prediction)
		add_branches(report, "<h3>Most often mispredicted</h3>\n", "mispredicts");
	/* The paths of the functions need the memory. */
	vec_free(&report->branches);
	for (size_t i = 0; i < report->featured.count && job_goes_on(report->job); i++)
		if (!report_function(report, i))
			return false;
	text_printf(report->out,
		    "<footer>Made by btplug " BTPLUG_VERSION
		    ". ~ marks an estimate, &lt; and &gt; a "
		    "bound, and - what is unknown.%s</footer>\n",
		    report->lacks_graphviz
			    ? " The paths were not plotted, because Graphviz was missing or failed."
			    : "");
	flame_page_end(report->out);
	return true;
}

static bool add_report(struct report *report, const struct request *asked)
{
	struct bt_functions *functions =
		bt_functions_new(report->profile, false, &report->exporter->error);
	struct profile_view view = { .counts = report->counts, .context = &report->totals };
	struct ranking *ranking = &view.ranking;
	const struct bt_function_cost *rows;
	size_t count;
	bool ok = true;

	if (!functions)
		return false;
	view.rows = rows = bt_functions_list(functions, &count);
	report->request.sort = why_no_runs(report->job) ? "count" : NULL;
	report_rank(report, ranking, &function_shape, &view, count, UINT64_MAX);
	report->request.sort = NULL;
	vec_each(row, &ranking->shown)
		ok = ok && (!is_featured(report, ranking, *row, asked) ||
			    vec_push(&report->featured, &rows[*row]));
	ok = check_allocation(report->exporter, ok) && add_body(report, ranking);
	ranking_end(ranking, false);
	bt_functions_free(functions);
	return ok;
}

static bool add_profile(struct report *report, const struct request *asked)
{
	/* Both the call tree and the counting leave many freed blocks behind. */
	trim_heap();
	if (!(report->profile = export_profile(report->exporter)))
		return false;
	trim_heap();
	report->counts = bt_profile_counts(report->profile);
	report->with_paths = asked->has_limit || report->counts->retired < LONG_HISTORY
				     ? SIZE_MAX
				     : PATHS_IN_LONG_HISTORY;
	return (report->counts->retired || report->counts->insns ||
		export_fail_empty(report->exporter)) &&
	       check_allocation(report->exporter, merge_branches(report));
}

bool write_html(struct exporter *exporter)
{
	struct job *job = exporter->job;
	const struct request *asked = job->request;
	struct report report = { exporter, job, exporter->out, .request = *asked };
	bool ok;

	job->request = &report.request;
	ok = report_count_stacks(&report) && add_profile(&report, asked) &&
	     add_report(&report, asked);
	job->request = asked;
	if (ok && export_flush(exporter) && report.lacks_graphviz)
		host_tell(job->host, "the report lists paths but has no plots: %s.",
			  report.graphviz_problem.message);
	function_totals_free(&report.totals);
	vec_free(&report.stacks.wide);
	short_names_free(&report.names);
	vec_free(&report.branches);
	vec_free(&report.featured);
	bt_profile_free(report.profile);
	return ok;
}
