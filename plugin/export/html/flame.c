/* The report's section of call stacks, which chooses the boxes of the flame graph. */
#include "plugin/export/html/flame.h"
#include "plugin/export/stacks.h"

enum {
	MAX_DEPTH = 96,
	NARROWEST = 2000, /* a box under 1/2000 of the total is left out */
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

/* The recursion is bounded by MAX_DEPTH. */
static bool list_children(struct flame *flame, uint32_t parent, uint32_t depth)
{
	for (size_t i = parent ? vec_rank(&flame->boxes, parent, parent - 1) : 0;
	     i < flame->boxes.count && flame->boxes.items[i].parent == parent; i++) {
		const struct box *box = &flame->boxes.items[i];
		const struct stack_node *node = &flame->stacks.nodes.items[box->node];

		if (!vec_push(
			    &flame->report->stacks.wide,
			    (struct wide_stack){ node->name, box->weight, depth, node->routine }) ||
		    !list_children(flame, box->node, depth + 1))
			return false;
	}
	return true;
}

static bool count_by(struct report *report, enum weight weight)
{
	struct flame flame = {
		report,
		.stacks = { report->exporter, weight, .max_depth = MAX_DEPTH, .hides_stubs = true,
			    .totals = report->request.inlined ? NULL : &report->totals }
	};
	const bool ok = stacks_count(&flame.stacks) &&
			check_allocation(report->exporter,
					 find_boxes(&flame) && list_children(&flame, 0, 0));

	report->stacks.weight = flame.stacks.weight;
	report->stacks.total = flame.stacks.total;
	report->stacks.was_full = flame.stacks.was_full;
	stacks_free(&flame.stacks);
	vec_free(&flame.boxes);
	return ok;
}

bool report_count_stacks(struct report *report)
{
	struct job *job = report->job;

	if (why_no_runs(job) && !has_call_stacks(job->summary))
		return true;
	/* The selection may have no cycles, although the recording has. */
	return (!job->summary->has_cycles || count_by(report, WEIGHT_CYCLES)) &&
	       (report->stacks.total || count_by(report, WEIGHT_INSNS)) &&
	       (!report->request.inlined ||
		function_totals_count(&report->totals, job, &report->exporter->error));
}

static void add_introduction(struct report *report)
{
	const struct bt_summary *summary = report->job->summary;
	struct text *out = report->out;

	text_printf(
		out,
		"<h2 id=stacks>Call stacks</h2>\n<p>Callers are above their callees. A box's width "
		"is the %s of that function and its callees. Boxes under 1/%d of the total are left out, "
		"so a function that has many callers can have more in all than its boxes show.",
		has_call_stacks(summary) ? "samples" : weight_unit(report->stacks.weight),
		NARROWEST);
	if (summary->source == BT_SOURCE_LBR && !has_call_stacks(summary))
		text_add(out, " A stack has only the callers that its sample shows.");
	if (report->job->request->inlined)
		text_add(out, " Inlined calls are green.");
	if (report->stacks.was_full)
		text_add(
			out,
			" There were too many stacks to keep: later ones are counted for their callers.");
	text_add(out, "</p>\n");
}

static struct flame_box box_to_draw(const struct report *report, const struct wide_stack *stack)
{
	const struct routine *routine =
		stack->routine == NO_SITE ? NULL
					  : &report->exporter->sites.routines.items[stack->routine];

	return (struct flame_box){
		.name = stack->name,
		.depth = stack->depth,
		.weight = stack->weight,
		.colour = routine        ? NULL
			  : stack->depth ? "#bfe0d2"
					 : "#d5d9e0",
		.section = routine ? report_section_of(report, &routine->function.entry) : 0
	};
}

void report_flame_graph(struct report *report)
{
	VEC(struct flame_box) drawn = { 0 };

	vec_each(stack, &report->stacks.wide)
		report->out->failed |= !vec_push(&drawn, box_to_draw(report, stack));
	add_introduction(report);
	flame_draw(report, drawn.items, drawn.count, report->stacks.total);
	vec_free(&drawn);
}
