/*
 * The report of export --diff: the functions that changed most, and a differential flame graph with
 * the widths of each side. Code that is gone has no width on the new side, so one graph is not
 * enough.
 */
#include "plugin/export/diff_stacks.h"
#include "plugin/export/html/flame.h"
#include "plugin/export/writers.h"

enum {
	DEFAULT_ROWS = 20,
	NARROWEST = 1000, /* a box under 1/1000 of the total is left out */
	PALEST = 90,      /* lightness, in percent */
	DEEPEST = 58,
	RED = 0, /* hue, in degrees */
	BLUE = 215,
};

/* A stack that has a box in one of the graphs, or may yet turn out to be wide enough for one. */
struct drawn_stack {
	struct bt_diff_stack stack;
	struct bt_stack_cost totals[BT_SIDE_COUNT]; /* with callees */
};

struct page {
	struct diff_stacks *stacks;
	struct report report;
	uint64_t largest;              /* change of any stack's own cost */
	VEC(struct drawn_stack) drawn; /* in preorder */
	/* By depth, the indexes in `drawn` of the stacks that may still get more callees. */
	uint32_t open[MAX_FLAME_DEPTH];
	uint32_t open_count;
};

static uint64_t own_change(const struct page *page, const struct bt_diff_stack *stack)
{
	const uint64_t old = diff_weight(page->stacks, stack->own, BT_OLD);
	const uint64_t new = diff_weight(page->stacks, stack->own, BT_NEW);

	return MAX(old, new) - MIN(old, new);
}

static uint64_t total_weight(const struct page *page, enum bt_side side)
{
	return diff_weight(page->stacks, bt_diff_stacks_totals(page->stacks->merged), side);
}

static bool has_box(const struct page *page, const struct drawn_stack *drawn, enum bt_side side)
{
	return diff_weight(page->stacks, drawn->totals, side) >
	       total_weight(page, side) / NARROWEST;
}

static void add_to_innermost(const struct page *page, const struct bt_stack_cost *costs)
{
	for (int side = 0; page->open_count && side < BT_SIDE_COUNT; side++)
		bt_stack_cost_add(&page->drawn.items[page->open[page->open_count - 1]].totals[side],
				  costs[side]);
}

/* A stack that is too narrow is dropped. Its callees were no wider, so it is the last in `drawn`.
 */
static void close_stacks(struct page *page, uint32_t depth)
{
	while (page->open_count > depth) {
		const struct drawn_stack *closed =
			&page->drawn.items[page->open[--page->open_count]];

		add_to_innermost(page, closed->totals);
		if (!has_box(page, closed, BT_OLD) && !has_box(page, closed, BT_NEW))
			page->drawn.count--;
	}
}

/* Returns false on allocation failure. */
static bool find_drawn_stacks(struct page *page)
{
	struct drawn_stack next = { 0 };

	while (job_goes_on(page->report.job) &&
	       bt_diff_stacks_next(page->stacks->merged, &next.stack)) {
		page->largest = MAX(page->largest, own_change(page, &next.stack));
		close_stacks(page, next.stack.depth);
		if (next.stack.depth < MAX_FLAME_DEPTH) {
			page->open[page->open_count++] = (uint32_t)page->drawn.count;
			if (!vec_push(&page->drawn, next))
				return false;
		}
		add_to_innermost(page, next.stack.own);
	}
	close_stacks(page, 0);
	return true;
}

/* The boxes of one side's graph, which own their texts. */
struct graph {
	enum bt_side side;
	VEC(struct flame_box) boxes;
	VEC(char *) texts;
	struct text scratch;
};

/* Returns a copy that lasts as long as the graph. An allocation failure marks the output. */
static const char *keep(struct page *page, struct graph *graph, const char *text)
{
	char *copy = strdup(text);

	if (copy && vec_push(&graph->texts, copy))
		return copy;
	free(copy);
	page->report.out->failed = true;
	return "";
}

static const char *colour_of(struct page *page, struct graph *graph,
			     const struct bt_diff_stack *stack)
{
	const uint64_t old = diff_weight(page->stacks, stack->own, BT_OLD);
	const uint64_t new = diff_weight(page->stacks, stack->own, BT_NEW);

	if (old == new)
		return "#ddd";
	text_clear(&graph->scratch);
	text_printf(&graph->scratch, "hsl(%d,90%%,%d%%)", new > old ? RED : BLUE,
		    PALEST - (int)((PALEST - DEEPEST) * (double)own_change(page, stack) /
				   (double)page->largest));
	return keep(page, graph, text_string(&graph->scratch));
}

static const char *note_of(struct page *page, struct graph *graph, const struct drawn_stack *drawn)
{
	const struct diff_stacks *stacks = page->stacks;
	struct text *note = &graph->scratch;

	text_clear(note);
	text_add(note, "from ");
	text_add_growth(note, diff_weight(stacks, drawn->totals, BT_OLD),
			diff_weight(stacks, drawn->totals, BT_NEW), diff_unit(stacks));
	text_add(note, ", of which ");
	text_add_difference(note, diff_weight(stacks, drawn->stack.own, BT_OLD),
			    diff_weight(stacks, drawn->stack.own, BT_NEW), true);
	text_add(note, " in the function itself");
	return keep(page, graph, text_string(note));
}

static void list_boxes(struct page *page, struct graph *graph)
{
	struct diff_stacks *stacks = page->stacks;

	vec_each(drawn, &page->drawn) {
		struct flame_box box = { .depth = drawn->stack.depth,
					 .weight =
						 diff_weight(stacks, drawn->totals, graph->side) };

		if (!has_box(page, drawn, graph->side))
			continue;
		box.name = keep(page, graph, row_name(&stacks->scratch, drawn->stack.function));
		box.colour = colour_of(page, graph, &drawn->stack);
		box.note = note_of(page, graph, drawn);
		page->report.out->failed |= !vec_push(&graph->boxes, box);
	}
}

static void add_graph(struct page *page, enum bt_side side)
{
	const char *name = side == BT_NEW ? "new" : "old";
	struct graph graph = { .side = side };

	text_printf(
		page->report.out,
		"<h2 id=%s>Call stacks of the %s run</h2>\n<p>A box's width is the %s of that "
		"function and its callees in the %s run. Red marks a function whose own cost has "
		"grown, and blue one whose own cost has shrunk.</p>\n",
		name, name, diff_unit(page->stacks), name);
	list_boxes(page, &graph);
	flame_draw(&page->report, graph.boxes.items, graph.boxes.count, total_weight(page, side));
	page->report.out->failed |= graph.scratch.failed;
	vec_each(text, &graph.texts)
		free(*text);
	vec_free(&graph.texts);
	vec_free(&graph.boxes);
	text_free(&graph.scratch);
}

static void add_count(struct page *page, uint64_t count, bool is_known)
{
	text_add(page->report.out, "<td class=n>");
	report_value(&page->report, count_if(is_known, count));
	text_add(page->report.out, "</td>");
}

static void add_row(struct page *page, const struct change *change)
{
	const uint64_t old = measure_of(&change->old, page->stacks->basis.measure);
	const uint64_t new = measure_of(&change->new, page->stacks->basis.measure);
	struct text *out = page->report.out, *scratch = &page->stacks->scratch;
	SCRATCH_TEXT(shown, out);
	const char *name;

	text_add(out, "<tr><td class=n>");
	text_add_difference(out, old, new, true);
	text_add(out, "</td>");
	add_count(page, old, true);
	add_count(page, new, true);
	add_count(page, change->old.count, has_count(change->row, BT_OLD));
	add_count(page, change->new.count, has_count(change->row, BT_NEW));
	text_add(out, "<td class=t>");
	report_value(&page->report, text_value(change_text(change, false)));
	text_add(out, "</td><td class=t>");
	report_value(&page->report, place_value(scratch, &change->row->place, FIELD_DSO, true));
	text_add(out, "</td><td class=t>");
	name = row_name(scratch, change->row);
	short_names_print(&page->report.names, name, REPORT_NAME_WIDTH, &shown);
	report_name(&page->report, text_string(&shown), name);
	text_add(out, "</td></tr>\n");
}

static bool add_table(struct page *page)
{
	const struct request *request = page->report.job->request;
	const uint64_t limit = request->has_limit ? request->limit : DEFAULT_ROWS;
	struct exporter *exporter = page->stacks->exporter;
	change_list changes = { 0 };
	struct bt_diff_rows rows;
	const bool ok =
		bt_diff_functions(page->stacks->comparison.diff, &rows, &exporter->error) &&
		check_allocation(exporter, changes_list(&changes, &page->stacks->basis, &rows));

	text_printf(exporter->out,
		    "<h2 id=functions>Largest changes</h2>\n<p>A function's %s do not include its "
		    "callees.</p>\n<div class=scroll><table><thead><tr><th class=n>Difference</th>"
		    "<th class=n>Old</th><th class=n>New</th><th class=n>Old calls</th>"
		    "<th class=n>New calls</th><th class=t>Change</th><th class=t>Binary</th>"
		    "<th class=t>Function</th></tr></thead><tbody>\n",
		    diff_unit(page->stacks));
	for (size_t i = 0; i < changes.count && i < limit; i++)
		short_names_add(&page->report.names,
				row_name(&page->stacks->scratch, changes.items[i].row));
	short_names_fit(&page->report.names, REPORT_NAME_WIDTH);
	for (size_t i = 0; i < changes.count && i < limit; i++)
		add_row(page, &changes.items[i]);
	text_add(exporter->out, "</tbody></table></div>\n");
	exporter->out->failed |= page->report.names.failed;
	short_names_free(&page->report.names);
	vec_free(&changes);
	return ok;
}

static void add_title(struct page *page)
{
	report_text(&page->report, job_of_run(&page->stacks->comparison, BT_OLD)->summary->path);
	text_add(page->report.out, " compared with ");
	report_text(&page->report, page->report.job->summary->path);
}

static void add_head(struct page *page)
{
	const struct diff_stacks *stacks = page->stacks;
	struct text *out = page->report.out;

	flame_page_begin(out);
	add_title(page);
	text_printf(out, "</title>\n<style>\n%s</style>\n</head>\n<body>\n<h1>", report_style);
	add_title(page);
	text_add(out, "</h1>\n");
	for (int side = 0; side < BT_SIDE_COUNT; side++) {
		if (bt_diff_totals(stacks->comparison.diff, (size_t)side)->gaps)
			text_printf(out, "<p class=note>The %s run has gaps.</p>\n",
				    side == BT_NEW ? "new" : "old");
		if (job_of_run(&stacks->comparison, (size_t)side)->summary->synthetic)
			text_printf(out,
				    "<p class=note>The cycles of the %s run are synthetic.</p>\n",
				    side == BT_NEW ? "new" : "old");
	}
	if (stacks->basis.is_sampled) {
		report_note(
			&page->report,
			"These are samples, so the old numbers are scaled to the new total. A stack has only the callers that its sample shows.");
		return;
	}
	text_add(out, "<p>The total went from ");
	text_add_growth(out, measure_of(&stacks->basis.totals[BT_OLD], stacks->basis.measure),
			measure_of(&stacks->basis.totals[BT_NEW], stacks->basis.measure),
			diff_unit(stacks));
	text_add(out, ".</p>\n");
}

static bool write_page(struct diff_stacks *stacks)
{
	struct exporter *exporter = stacks->exporter;
	struct page page = { stacks, .report = { exporter, exporter->job, .out = exporter->out } };
	bool ok = check_allocation(exporter, find_drawn_stacks(&page));

	if (ok) {
		add_head(&page);
		ok = add_table(&page);
	}
	if (ok) {
		add_graph(&page, BT_NEW);
		add_graph(&page, BT_OLD);
		flame_page_end(exporter->out);
	}
	vec_free(&page.drawn);
	return ok;
}

bool write_html_diff(struct exporter *exporter)
{
	return export_diff(exporter, write_page);
}
