#include "decoder/pt/memo.h"

#include "decoder/pt/packet.h"

enum {
	FIRST_TABLE_SIZE = 1 << 12,
	MAX_STEPS = 1 << 20, /* with the nodes, about 150 MB */
	MAX_NODES = 1 << 19,
};

static bool resize(struct memo *memo, size_t size)
{
	struct memo grown = { .steps = calloc(size, sizeof(struct step)), .mask = size - 1 };

	if (!grown.steps)
		return false;
	for (size_t i = 0; memo->steps && i <= memo->mask; i++)
		if (memo->steps[i].key)
			*memo_slot(&grown, memo->steps[i].key) = memo->steps[i];
	free(memo->steps);
	memo->steps = grown.steps;
	memo->mask = grown.mask;
	return true;
}

bool memo_prepare(struct memo *memo)
{
	if (memo->count > MAX_STEPS * 3 / 4 || memo->graph.count > MAX_NODES)
		memo_free(memo);
	return memo->steps || resize(memo, FIRST_TABLE_SIZE);
}

void memo_free(struct memo *memo)
{
	graph_free(&memo->graph);
	free(memo->steps);
	vec_free(&memo->lists);
	*memo = (struct memo){ 0 };
}

struct walk {
	struct graph *graph;
	struct step step;
	struct node *runs[MAX_STEP_RUNS];
	struct node *pushes[MAX_STEP_RUNS];
	struct node *first_bit;
	uint64_t tnt;
};

static bool take_bit(struct walk *walk, struct node *node)
{
	if (!walk->first_bit) {
		walk->first_bit = node;
		walk->step.runs_before_first_bit = walk->step.runs;
	}
	return tnt_take(&walk->tnt, 1) & 1;
}

static bool close_run(struct walk *walk, struct node *node)
{
	walk->runs[walk->step.runs++] = node;
	walk->step.insns += node->insns;
	return !node_pushes(node) ||
	       (walk->pushes[walk->step.pushes++] = graph_after(walk->graph, node));
}

/* Passes a node's branch. Returns the next node; or the same with `end` set; or NULL without
 * memory. */
static struct node *pass(struct walk *walk, struct node *node)
{
	const bool has_bit = walk->tnt != TNT_EMPTY;
	struct step *step = &walk->step;

	if (node->kind == BT_KIND_COND && has_bit) {
		if (!take_bit(walk, node))
			return graph_after(walk->graph, node);
		close_run(walk, node);
		return graph_taken(walk->graph, node);
	}
	if (node->kind == BT_KIND_RET && has_bit && take_bit(walk, node)) {
		close_run(walk, node);
		if (step->pushes)
			return walk->pushes[--step->pushes];
		step->end = STEP_RETURN;
	} else if (node->kind == BT_KIND_UNKNOWN) {
		step->end = STEP_BAD_CODE;
	} else if (node->kind == BT_KIND_COND || (node->kind == BT_KIND_RET && has_bit)) {
		step->end = STEP_MISMATCH;
	} else if (!close_run(walk, node)) {
		return NULL;
	} else if (node_is_direct(node)) {
		return graph_taken(walk->graph, node);
	} else {
		step->end = STEP_INDIRECT;
	}
	return node;
}

static bool store_lists(struct memo *memo, struct walk *walk)
{
	struct step *step = &walk->step;
	struct node **list;

	if (memo->lists.count > UINT32_MAX ||
	    !vec_reserve(&memo->lists, step->runs + step->pushes + 1U))
		return false;
	step->list = (uint32_t)memo->lists.count;
	list = memo->lists.items + memo->lists.count;
	list = mempcpy(list, walk->runs, step->runs * sizeof(*list));
	list = mempcpy(list, walk->pushes, step->pushes * sizeof(*list));
	*list = walk->first_bit;
	memo->lists.count += step->runs + step->pushes + 1U;
	return true;
}

const struct step *memo_make_step(struct memo *memo, struct node *node, unsigned tnt)
{
	struct step *slot;
	struct walk walk;

	walk.graph = &memo->graph;
	walk.step =
		(struct step){ .key = step_key(node, tnt), .runs_before_first_bit = NO_FIRST_BIT };
	walk.first_bit = NULL;
	walk.tnt = tnt;
	do {
		if (walk.step.runs == MAX_STEP_RUNS)
			walk.step.end = STEP_LONG;
		else if (!graph_scan(&memo->graph, node) || !(node = pass(&walk, node)))
			return NULL;
	} while (walk.step.end == STEP_DONE && (walk.tnt != TNT_EMPTY || tnt == TNT_EMPTY));
	walk.step.node = node;
	walk.step.rest = (uint8_t)walk.tnt;
	if (!store_lists(memo, &walk) ||
	    (memo->count * 2 > memo->mask && !resize(memo, (memo->mask + 1) * 2)))
		return NULL;
	memo->count++;
	slot = memo_slot(memo, walk.step.key);
	*slot = walk.step;
	return slot;
}
