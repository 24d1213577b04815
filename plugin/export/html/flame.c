/* The report's flame graph: nested boxes, with callers above their callees. */
#include "plugin/export/html/report.h"
#include "plugin/export/stacks.h"

enum {
	MAX_DEPTH = 48,
	NARROWEST = 400, /* a box under 1/400 of the total is left out */
};

struct box {
	uint32_t parent;
	uint32_t node;
	uint64_t weight; /* with its callees */
};

struct flame {
	struct report *report;
	struct stacks stacks;
	VEC(struct box) boxes; /* sorted by parent, then widest first */
};

static int by_parent(const void *left, const void *right)
{
	const struct box *a = left, *b = right;

	if (a->parent != b->parent)
		return COMPARE(a->parent, b->parent);
	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->node, b->node);
}

static bool find_boxes(struct flame *flame)
{
	struct stack_node *nodes = flame->stacks.nodes.items;

	for (uint32_t i = (uint32_t)flame->stacks.nodes.count; --i;) {
		nodes[nodes[i].parent].weight += nodes[i].weight;
		if (nodes[i].weight > flame->stacks.total / NARROWEST &&
		    !vec_push(&flame->boxes, (struct box){ nodes[i].parent, i, nodes[i].weight }))
			return false;
	}
	vec_sort(&flame->boxes, by_parent);
	return true;
}

static void add_label(struct flame *flame, const struct box *box)
{
	struct report *report = flame->report;
	const struct stack_node *node = &flame->stacks.nodes.items[box->node];
	const struct routine *routine =
		node->routine == NO_SITE ? NULL
					 : &report->exporter->sites.routines.items[node->routine];
	const size_t section = routine ? report_section_of(report, &routine->function.entry) : 0;

	if (routine)
		text_printf(report->out, "<a style=\"--hue:%u\"",
			    (unsigned)(routine->name_hash % 43) + 8);
	else
		text_add(report->out, "<a class=plain");
	if (section)
		text_printf(report->out, " href=\"#f%zu\"", section);
	text_add(report->out, " title=\"");
	report_text(report, node->name);
	text_add(report->out, ": ");
	report_value(report, percent_value(box->weight, flame->stacks.total));
	text_add(report->out, "%, ");
	text_add_grouped(report->out, box->weight);
	text_add(report->out, "\">");
	report_text(report, node->name);
	text_add(report->out, "</a>");
}

/* The recursion is bounded by MAX_DEPTH. Widths are rounded down, so that a row never wraps. */
static void add_children(struct flame *flame, uint32_t parent, uint64_t whole)
{
	struct text *out = flame->report->out;

	for (size_t i = parent ? vec_rank(&flame->boxes, parent, parent - 1) : 0;
	     i < flame->boxes.count && flame->boxes.items[i].parent == parent; i++) {
		const struct box *box = &flame->boxes.items[i];

		text_add(out, "<div style=\"width:");
		text_add_fixed(out, (uint64_t)(10000 * (double)box->weight / (double)whole), 2);
		text_add(out, "%\">");
		add_label(flame, box);
		add_children(flame, box->node, box->weight);
		text_add(out, "</div>\n");
		output_pace(&flame->report->job->output);
	}
}

static void add_section(struct flame *flame)
{
	const struct bt_summary *summary = flame->report->job->summary;
	struct text *out = flame->report->out;

	text_printf(
		out,
		"<h2 id=stacks>Call stacks</h2>\n<p>Callers are above their callees. A box's width "
		"is the %s of that function and its callees.",
		has_call_stacks(summary) ? "samples" : weight_unit(flame->stacks.weight));
	if (summary->source == BT_SOURCE_LBR && !has_call_stacks(summary))
		text_add(out, " A stack has only the callers that its sample shows.");
	if (flame->stacks.was_full)
		text_add(
			out,
			" There were too many stacks to keep: later ones are counted for their callers.");
	text_add(out, "</p>\n<div class=flame><div>\n");
	add_children(flame, 0, flame->stacks.total);
	text_add(out, "</div></div>\n");
}

bool report_flame_graph(struct report *report)
{
	struct flame flame = { report,
			       .stacks = { report->exporter,
					   report->counts->cycles ? WEIGHT_CYCLES : WEIGHT_INSNS,
					   .max_depth = MAX_DEPTH } };
	const bool ok = stacks_count(&flame.stacks) &&
			check_allocation(report->exporter, find_boxes(&flame));

	if (ok)
		add_section(&flame);
	stacks_free(&flame.stacks);
	vec_free(&flame.boxes);
	return ok;
}
