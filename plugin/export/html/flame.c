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
	VEC(struct flame_box) drawn;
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

static struct flame_box box_to_draw(const struct flame *flame, const struct box *box,
				    uint32_t depth)
{
	const struct stack_node *node = &flame->stacks.nodes.items[box->node];
	const struct routine *routine =
		node->routine == NO_SITE
			? NULL
			: &flame->report->exporter->sites.routines.items[node->routine];

	return (struct flame_box){
		.name = node->name,
		.depth = depth,
		.weight = box->weight,
		.colour = routine ? NULL
			  : depth ? "#bfe0d2"
				  : "#d5d9e0",
		.section = routine ? report_section_of(flame->report, &routine->function.entry) : 0
	};
}

/* The recursion is bounded by MAX_DEPTH. */
static bool list_children(struct flame *flame, uint32_t parent, uint32_t depth)
{
	for (size_t i = parent ? vec_rank(&flame->boxes, parent, parent - 1) : 0;
	     i < flame->boxes.count && flame->boxes.items[i].parent == parent; i++) {
		const struct box *box = &flame->boxes.items[i];

		if (!vec_push(&flame->drawn, box_to_draw(flame, box, depth)) ||
		    !list_children(flame, box->node, depth + 1))
			return false;
	}
	return true;
}

static void add_section(struct flame *flame)
{
	const struct bt_summary *summary = flame->report->job->summary;
	struct text *out = flame->report->out;

	text_printf(
		out,
		"<h2 id=stacks>Call stacks</h2>\n<p>Callers are above their callees. A box's width "
		"is the %s of that function and its callees. Boxes under 1/%d of the total are left out, "
		"so a function that has many callers can have more in all than its boxes show.",
		has_call_stacks(summary) ? "samples" : weight_unit(flame->stacks.weight),
		NARROWEST);
	if (summary->source == BT_SOURCE_LBR && !has_call_stacks(summary))
		text_add(out, " A stack has only the callers that its sample shows.");
	if (flame->report->job->request->inlined)
		text_add(out, " Inlined calls are green.");
	if (flame->stacks.was_full)
		text_add(
			out,
			" There were too many stacks to keep: later ones are counted for their callers.");
	text_add(out, "</p>\n");
	flame_draw(flame->report, flame->drawn.items, flame->drawn.count, flame->stacks.total);
}

bool report_flame_graph(struct report *report)
{
	struct flame flame = { report,
			       .stacks = { report->exporter,
					   report->counts->cycles ? WEIGHT_CYCLES : WEIGHT_INSNS,
					   .max_depth = MAX_DEPTH, .hides_stubs = true } };
	const bool ok = stacks_count(&flame.stacks) &&
			check_allocation(report->exporter,
					 find_boxes(&flame) && list_children(&flame, 0, 0));

	if (ok)
		add_section(&flame);
	stacks_free(&flame.stacks);
	vec_free(&flame.boxes);
	vec_free(&flame.drawn);
	return ok;
}
