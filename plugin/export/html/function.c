/* A function's section of the report: its source, its assembly and its paths. */
#include "plugin/annotate/rows.h"
#include "plugin/export/html/report.h"
#include "plugin/paths/cfg_plot.h"
#include "plugin/paths/paths.h"

#include <inttypes.h>

enum {
	/* Up to this many lines without code are shown between two lines with code. */
	CONTEXT_LINES = 6,
	/* A function's first line is usually its brace, and its name is on the line before. */
	LEADING_LINES = 1,
	SHORT_LISTING = 150, /* a listing with more rows omits the cold ones */
	COLD_RATIO = 100,    /* a row under 1/100 of the greatest count is cold */
	PATHS_LISTED = 5,
	PATHS_OPEN = 2,
	MAX_PLOT_NODES = 40, /* a larger plot is slow to lay out and unreadable */
};

struct listing {
	struct report *report;
	struct annotated_function annotated;
	struct profile_view view;
	struct bt_line last; /* the last line that was shown */
};

static void add_across(struct listing *listing, const char *text)
{
	text_printf(listing->report->out, "<tr class=file><td colspan=%zu></td><td colspan=2>",
		    listing->view.ranking.chosen.count);
	report_text(listing->report, text);
	text_add(listing->report->out, "</td></tr>\n");
}

static void add_source(struct listing *listing, const struct bt_line *line)
{
	const char *text = source_text(&listing->annotated.sources, line);

	text_printf(listing->report->out, "<td class=\"n at\">%" PRIu32 "</td><td class=t>",
		    line->number);
	report_text(listing->report, text ? text : "");
	text_add(listing->report->out, "</td></tr>\n");
}

/* Shows the source between the last line and this one, or "..." if there is too much of it. */
static void lead_to(struct listing *listing, const struct bt_line *line)
{
	struct bt_line between = listing->last;

	listing->last = *line;
	if (!between.file || strcmp(between.file, line->file) != 0) {
		add_across(listing, line->file);
		between = *line;
		between.number -= MIN(between.number, LEADING_LINES + 1);
	} else if (line->number - between.number > CONTEXT_LINES + 1) {
		add_across(listing, "...");
		return;
	}
	while (++between.number < line->number &&
	       source_text(&listing->annotated.sources, &between)) {
		text_printf(listing->report->out, "<tr class=idle><td colspan=%zu></td>",
			    listing->view.ranking.chosen.count);
		add_source(listing, &between);
	}
}

static void add_measures(struct listing *listing, size_t index)
{
	const struct annotated_row *row = &listing->annotated.rows.items[index];
	struct ranking *ranking = &listing->view.ranking;
	const struct value share = ranking_cell(ranking, index, FIELD_PERCENT);

	text_add(listing->report->out, share.type == VALUE_REAL && share.real >= HOT_PERCENT
					       ? "<tr class=hot>"
				       : row->sum.count ? "<tr>"
							: "<tr class=idle>");
	for (size_t i = 0; i < ranking->chosen.count; i++)
		report_cell(listing->report, ranking, index, ranking->chosen.ids[i], true);
}

static void add_line_row(struct listing *listing, size_t index)
{
	const struct bt_line *line = &listing->annotated.rows.items[index].line;

	if (line->file)
		lead_to(listing, line);
	add_measures(listing, index);
	if (line->file)
		add_source(listing, line);
	else
		text_add(listing->report->out, "<td></td><td class=at>(no line)</td></tr>\n");
}

static void add_insn_row(struct listing *listing, size_t index)
{
	const struct annotated_row *row = &listing->annotated.rows.items[index];
	struct ranking *ranking = &listing->view.ranking;
	struct report *report = listing->report;

	if (row->line.file && !same_line(&row->line, &listing->last)) {
		const char *text = source_text(&listing->annotated.sources, &row->line);
		SCRATCH_TEXT(label, report->out);

		text_add_line(&label, &row->line);
		text_printf(&label, "  %s", text ? text + strspn(text, " ") : "");
		add_across(listing, text_string(&label));
		listing->last = row->line;
	}
	add_measures(listing, index);
	text_printf(report->out, "<td class=\"n at\">%s%" PRIx64 "</td>",
		    row->sum.is_target ? "&gt; " : "", row->sum.place.link_address);
	report_cell(report, ranking, index, FIELD_ASM, true);
	text_add(report->out, "</tr>\n");
}

static void add_rows(struct listing *listing)
{
	const struct annotated_function *annotated = &listing->annotated;
	struct report *report = listing->report;
	uint64_t least = 0;
	bool skips = false;

	vec_each(row, &annotated->rows)
		if (annotated->rows.count > SHORT_LISTING)
			least = MAX(least, (row->sum.count + COLD_RATIO - 1) / COLD_RATIO);
	if (least)
		text_printf(report->out,
			    "<p>Code with under 1/%d of the greatest count is left out.</p>\n",
			    COLD_RATIO);
	text_add(report->out, "<div class=scroll><table class=code><thead><tr>");
	report_headings(report, &listing->view.ranking);
	text_printf(report->out, "<th class=n>%s</th><th>%s</th></tr></thead><tbody>\n",
		    annotated->by_line ? "Line" : "Address",
		    annotated->by_line ? "Source" : "Instruction");
	for (size_t i = 0; i < annotated->rows.count; i++) {
		const struct annotated_row *row = &annotated->rows.items[i];
		const bool skipped = skips;

		skips = row->sum.count < least && !(annotated->by_samples && row->weight);
		if (!skips)
			(annotated->by_line ? add_line_row : add_insn_row)(listing, i);
		else if (!skipped && !annotated->by_line)
			add_across(listing, "...");
		output_pace(&report->job->output);
	}
	text_add(report->out, "</tbody></table></div>\n");
}

static void add_legend(const struct listing *listing)
{
	const struct column_choice *chosen = &listing->view.ranking.chosen;
	struct text *out = listing->report->out;

	text_add(out, "<details><summary>What the columns mean</summary><dl>");
	for (size_t i = 0; i < chosen->count; i++)
		text_printf(out, "<dt>%s</dt><dd>%s</dd>", fields[chosen->ids[i]].title,
			    annotated_meaning(&listing->annotated, chosen->ids[i]));
	text_add(out, "</dl></details>\n");
}

static void add_source_note(const struct listing *listing)
{
	SCRATCH_TEXT(note, listing->report->out);

	if (annotated_has_newer_source(&listing->annotated, &note))
		report_note(listing->report, text_string(&note));
}

static bool add_listing(struct report *report, const struct bt_function *function, bool by_line,
			bool has_legend)
{
	struct listing listing = {
		report, .annotated = { *function, .by_line = by_line, .charges_library = by_line,
				       .sources = source_files_for(report->job->request) }
	};
	struct annotated_function *annotated = &listing.annotated;
	const bool ok = (annotated->disassembler =
				 bt_disassembler_new(BT_SYNTAX_ATT, &report->exporter->error)) &&
			annotated_read(annotated, report->profile, &report->exporter->error);

	listing.view.context = annotated;
	report_rank(report, &listing.view.ranking, &annotated_shapes[by_line], &listing.view, 0, 0);
	if (ok)
		add_rows(&listing);
	if (ok && has_legend) {
		add_source_note(&listing);
		add_legend(&listing);
	}
	ranking_end(&listing.view.ranking, false);
	report->out->failed |= annotated->sources.failed;
	annotated_free(annotated);
	return ok;
}

/* The source comes first if it can be read, and the assembly is then folded away. */
static bool add_code(struct report *report, const struct bt_function *function)
{
	const struct bt_line line = bt_space_line(function->entry.space, function->entry.address);
	struct source_files sources = source_files_for(report->job->request);
	const bool has_source = source_text(&sources, &line);
	bool ok = true;

	report->out->failed |= sources.failed;
	source_files_free(&sources);
	if (has_source) {
		text_add(report->out, "<h3>Source</h3>\n");
		ok = add_listing(report, function, true, true);
		text_add(report->out, "<details><summary>Assembly</summary>\n");
	} else {
		text_add(report->out, "<h3>Assembly</h3>\n<p>");
		text_add(report->out, line.file ? "The source could not be read: "
						: "It has no line information");
		report_text(report, line.file ? line.file : "");
		text_add(report->out, ".</p>\n");
	}
	ok = ok && add_listing(report, function, false, !has_source);
	text_add(report->out, has_source ? "</details>\n" : "");
	return ok;
}

static void add_path_steps(struct report *report, struct ranking *ranking, size_t row, bool is_open)
{
	struct path_rows *rows = ranking->data;
	const path_steps *steps = path_steps_of(ranking, row);
	SCRATCH_TEXT(place, report->out);

	text_printf(report->out,
		    "<details%s><summary>Path %zu, step by step</summary><div class=scroll>"
		    "<table class=code>\n",
		    is_open && steps->count <= SHORT_LISTING / 4 ? " open" : "", row + 1);
	vec_each(step, steps) {
		const char *text = source_text(&rows->sources, &step->line);

		text_clear(&place);
		text_add_step(&place, step);
		text_add(report->out, "<tr><td class=at>");
		report_text(report, text_string(&place));
		text_printf(report->out, "</td><td>%s</td><td class=t width=\"100%%\">",
			    decision_text(step->decision));
		report_text(report, text ? text + strspn(text, " ") : "");
		text_add(report->out, "</td></tr>\n");
	}
	text_add(report->out, "</table></div></details>\n");
}

/* A failure of Graphviz only leaves the plots out, because the report is useful without them. */
static void add_plot(struct report *report, const struct bt_path_ranking *found)
{
	SCRATCH_TEXT(svg, report->out);
	const char *start;

	if (!found->edge_count)
		return;
	if (!report->lacks_graphviz)
		report->lacks_graphviz =
			!plot_draw(report->job, found, (struct plot_limits){ MAX_PLOT_NODES, 0 },
				   true, &svg, &report->graphviz_problem);
	if (report->lacks_graphviz &&
	    bt_error_code_of(&report->graphviz_problem) == BT_ERROR_NO_MEMORY)
		report->out->failed = true;
	start = report->lacks_graphviz ? NULL : strstr(text_string(&svg), "<svg");
	if (start)
		text_printf(report->out, "<div class=plot>%s</div>\n", start);
}

static void add_paths(struct report *report, const struct bt_path_ranking *found)
{
	struct path_rows rows = { .found = found,
				  .sources = source_files_for(report->job->request) };
	struct ranking ranking;

	text_add(report->out, "<h3>Paths</h3>\n<p>");
	report_rank(report, &ranking, &path_shape, &rows, found->path_count, PATHS_LISTED);
	ranking_omit(&ranking, FIELD_CYCLES_MAX);
	ranking_omit(&ranking, FIELD_INLINED_IN);
	ranking.room[FIELD_PATH] = PAGE_WIDTH;
	if (ranking.cut)
		text_printf(report->out, "The most frequent of %zu. ", found->path_count);
	if (found->left_out) {
		text_add_left_out(report->out, found->complete, found->left_out,
				  found->least_count);
		text_add(report->out, " ");
	}
	if (found->path_count)
		text_add(
			report->out,
			"After a line's number, T is a branch taken, N one not taken and * an indirect jump.");
	else if (!found->left_out)
		text_add(report->out, "None was seen from start to end.");
	if (found->path_count && found->too_long) {
		text_add(report->out, " Another ");
		report_value(report,
			     percent_value(found->too_long, found->complete + found->too_long));
		text_add(report->out,
			 "% are not counted, because their start is not in the history.");
	}
	text_add(report->out, "</p>\n");
	if (found->path_count)
		report_table(report, &ranking, NULL);
	text_add(report->out, "<div class=split><div>\n");
	vec_each(row, &ranking.shown)
		add_path_steps(report, &ranking, *row, *row < PATHS_OPEN);
	text_add(report->out, "</div>\n");
	add_plot(report, found);
	text_add(report->out, "</div>\n");
	ranking_end(&ranking, false);
	report->out->failed |= rows.sources.failed;
	source_files_free(&rows.sources);
	vec_free(&rows.steps);
}

static void add_heading(struct report *report, size_t index)
{
	const struct bt_function_cost *row = report->featured.items[index];
	const struct value ipc = cost_value(&row->cost, FIELD_IPC);

	text_printf(report->out, "<h2 id=f%zu><code>", index + 1);
	report_function_name(report, &row->function);
	text_add(report->out, "</code></h2>\n<p>");
	report_value(report, weight_value(report->counts, &row->cost, row->insns));
	text_printf(report->out, "%% of the %s &middot; ",
		    report->counts->cycles ? "cycles" : "instructions");
	text_add_grouped(report->out, row->calls);
	text_add(report->out, row->calls == 1 ? " call &middot; " : " calls &middot; ");
	text_add_grouped(report->out, row->insns);
	text_add(report->out, " instructions &middot; ");
	if (ipc.type == VALUE_REAL) {
		text_add(report->out, "IPC ");
		report_value(report, ipc);
		text_add(report->out, " &middot; ");
	}
	report_text(report, base_name(row->function.entry.binary));
	text_add(report->out, " &middot; <a href=\"#functions\">all functions</a></p>\n");
}

bool report_function(struct report *report, size_t index)
{
	const struct bt_function *function = &report->featured.items[index]->function;
	const struct bt_walk walk = job_walk_options(report->job);
	struct bt_paths *paths;

	add_heading(report, index);
	if (!add_code(report, function))
		return false;
	if (index >= report->with_paths)
		return true;
	paths = bt_paths_of_function(report->job->recording, &walk, report->profile, function,
				     &report->exporter->error);
	if (!paths)
		return false;
	add_paths(report, bt_paths_ranking(paths));
	bt_paths_free(paths);
	return true;
}
