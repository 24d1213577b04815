/*
 * The report of export --diff: the functions that changed most, and a differential flame graph with
 * the widths of each side. Code that is gone has no width on the new side, so one graph is not
 * enough.
 */
#include "plugin/export/diff_stacks.h"
#include "plugin/export/html/report.h"
#include "plugin/export/writers.h"

enum {
	DEFAULT_ROWS = 20,
	MAX_DEPTH = 200,
	NARROWEST = 1000, /* a box under 1/1000 of the total is left out */
	PALEST = 90,      /* lightness, in percent */
	DEEPEST = 58,
};

static const char diff_style[] =
	".changes div{display:flex;flex-wrap:wrap;align-content:flex-start;min-width:0}\n"
	".changes span{width:100%;overflow:hidden;white-space:nowrap;text-overflow:ellipsis;"
	"text-indent:3px;font:12px/18px monospace;color:#111;background:#ddd;"
	"box-shadow:inset -1px -1px #fff}\n";

struct page {
	struct diff_stacks *stacks;
	struct report report;
	uint64_t largest; /* change of any stack's own cost */
};

static uint64_t own_change(const struct page *page, const struct bt_diff_node *node)
{
	const uint64_t old = diff_weight(page->stacks, node->function.costs, BT_OLD);
	const uint64_t new = diff_weight(page->stacks, node->function.costs, BT_NEW);

	return MAX(old, new) - MIN(old, new);
}

static void add_box(struct page *page, const struct bt_diff_node *node)
{
	struct diff_stacks *stacks = page->stacks;
	const uint64_t old = diff_weight(stacks, node->function.costs, BT_OLD);
	const uint64_t new = diff_weight(stacks, node->function.costs, BT_NEW);
	const char *name = row_name(&stacks->scratch, &node->function);
	struct text *out = page->report.out;

	text_add(out, "<span");
	if (old != new)
		text_printf(out, " style=\"background:hsl(%d,90%%,%d%%)\"", new > old ? 0 : 215,
			    PALEST - (int)((PALEST - DEEPEST) * (double)own_change(page, node) /
					   (double)page->largest));
	text_add(out, " title=\"");
	report_text(&page->report, name);
	text_add(out, ": ");
	text_add_growth(out, diff_weight(stacks, node->totals, BT_OLD),
			diff_weight(stacks, node->totals, BT_NEW), diff_unit(stacks));
	text_add(out, ", of which ");
	text_add_difference(out, old, new, true);
	text_add(out, " in the function itself\">");
	report_text(&page->report, name);
	text_add(out, "</span>");
}

/* The recursion is bounded by MAX_DEPTH. Widths are rounded down, so that a row never wraps. */
static void add_children(struct page *page, enum bt_side side, uint32_t parent, unsigned depth)
{
	const struct bt_diff_node *nodes = page->stacks->nodes.items;
	const uint64_t whole = diff_weight(page->stacks, nodes[parent].totals, side);
	const uint64_t total = diff_weight(page->stacks, nodes->totals, side);
	struct text *out = page->report.out;

	for (uint32_t at = nodes[parent].first_child; at && depth < MAX_DEPTH;
	     at = nodes[at].next_sibling) {
		const uint64_t weight = diff_weight(page->stacks, nodes[at].totals, side);

		if (weight <= total / NARROWEST)
			continue;
		text_add(out, "<div style=\"width:");
		text_add_fixed(out, (uint64_t)(10000 * (double)weight / (double)whole), 2);
		text_add(out, "%\">");
		add_box(page, &nodes[at]);
		add_children(page, side, at, depth + 1);
		text_add(out, "</div>\n");
		output_pace(&page->report.job->output);
	}
}

static void add_graph(struct page *page, enum bt_side side)
{
	const char *name = side == BT_NEW ? "new" : "old";

	text_printf(
		page->report.out,
		"<h2 id=%s>Call stacks of the %s run</h2>\n<p>A box's width is the %s of that "
		"function and its callees in the %s run. Red marks a function whose own cost has "
		"grown, and blue one whose own cost has shrunk.</p>\n<div class=changes><div>\n",
		name, name, diff_unit(page->stacks), name);
	add_children(page, side, 0, 0);
	text_add(page->report.out, "</div></div>\n");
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
	struct text *out = page->report.out;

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
	report_text(&page->report, row_name(&page->stacks->scratch, change->row));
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

	text_printf(
		exporter->out,
		"<h2 id=functions>Largest changes</h2>\n<p>A function's %s do not include its "
		"callees.</p>\n<div class=scroll><table><thead><tr><th class=n>Difference</th>"
		"<th class=n>Old</th><th class=n>New</th><th class=n>Old calls</th>"
		"<th class=n>New calls</th><th class=t>Change</th><th class=t>Function</th></tr>"
		"</thead><tbody>\n",
		diff_unit(page->stacks));
	for (size_t i = 0; i < changes.count && i < limit; i++)
		add_row(page, &changes.items[i]);
	text_add(exporter->out, "</tbody></table></div>\n");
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

	text_add(out, "<!DOCTYPE html>\n<html lang=en><head><meta charset=utf-8><title>");
	add_title(page);
	text_printf(out, "</title>\n<style>\n%s%s</style></head><body>\n<h1>", report_style,
		    diff_style);
	add_title(page);
	text_add(out, "</h1>\n");
	for (int side = 0; side < BT_SIDE_COUNT; side++) {
		if (bt_diff_counts(stacks->comparison.diff, (size_t)side)->gaps)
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
	text_add_growth(out, diff_weight(stacks, stacks->basis.totals, BT_OLD),
			diff_weight(stacks, stacks->basis.totals, BT_NEW), diff_unit(stacks));
	text_add(out, ".</p>\n");
}

static bool write_page(struct diff_stacks *stacks)
{
	struct exporter *exporter = stacks->exporter;
	struct page page = { stacks, .report = { exporter, exporter->job, .out = exporter->out } };

	vec_each(node, &stacks->nodes)
		page.largest = MAX(page.largest, own_change(&page, node));
	add_head(&page);
	if (!add_table(&page))
		return false;
	add_graph(&page, BT_NEW);
	add_graph(&page, BT_OLD);
	text_add(exporter->out, "</body></html>\n");
	return true;
}

bool write_html_diff(struct exporter *exporter)
{
	return export_diff(exporter, write_page);
}
