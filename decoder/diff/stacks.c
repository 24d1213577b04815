/* Merges the call trees of two runs by the keys of their functions, and adds up inclusive costs. */
#include "decoder/diff/diff.h"

#include <btplug/calltree.h>

struct merger {
	struct bt_diff *diff;
	bool with_inlined;
	enum bt_side side;
	struct map by_parent_and_key; /* to a node's index */
	VEC(uint32_t) merged;         /* the merged node of each node of a call tree */
};

static void add_cost(struct bt_diff_cost *sum, const struct bt_diff_cost *cost)
{
	sum->insns += cost->insns;
	sum->cycles += cost->cycles;
	sum->mispredicts += cost->mispredicts;
	sum->nanoseconds += cost->nanoseconds;
	sum->off_nanoseconds += cost->off_nanoseconds;
}

/* Returns 0 on allocation failure. */
static uint32_t child_of(struct merger *merger, uint32_t parent, const struct bt_function *function)
{
	struct bt_diff *diff = merger->diff;
	const struct diff_run *run = run_of_side(diff, merger->side);
	const uint64_t key = function_key(run, function);
	const uint32_t known = (uint32_t)map_get(&merger->by_parent_and_key, parent, key);
	const uint32_t number = (uint32_t)diff->nodes.count;
	struct bt_diff_node node = { .function.place = function->entry,
				     .parent = parent,
				     .next_sibling = diff->nodes.items[parent].first_child };

	if (known)
		return known;
	if (diff->node_keys.items[parent] == key && is_split_part(function->name))
		return parent;
	node.function.has_entry = key != binary_key(run, &function->entry);
	if (number == UINT32_MAX || !name_row(diff, merger->side, function->name, &node.function) ||
	    !vec_push(&diff->nodes, node) || !vec_push(&diff->node_keys, key) ||
	    !map_put(&merger->by_parent_and_key, parent, key, number))
		return 0;
	return diff->nodes.items[parent].first_child = number;
}

static bool merge_part(void *context, const struct bt_calltree *tree)
{
	struct merger *merger = context;
	const struct bt_calltree_counts *counts = bt_calltree_counts(tree);

	merger->merged.count = 0;
	for (uint32_t i = 0; i < counts->node_count; i++) {
		const struct bt_call_node node = bt_calltree_node(tree, i);
		const struct bt_diff_cost own = { .insns = node.own.insns,
						  .cycles = node.own.cycles,
						  .mispredicts = node.own.mispredicts,
						  .nanoseconds = node.own.nanoseconds,
						  .off_nanoseconds = node.own.off_nanoseconds };
		/* The nodes of threads are left out, because a renamed program renames them. */
		uint32_t merged = i ? merger->merged.items[node.parent] : 0;
		struct bt_diff_cost *cost;

		if (node.function != BT_NO_FUNCTION && !node.repeats_parent &&
		    !(merged =
			      child_of(merger, merged, &counts->functions[node.function].function)))
			return false;
		if (!vec_push(&merger->merged, merged))
			return false;
		cost = &merger->diff->nodes.items[merged].function.costs[merger->side];
		add_cost(cost, &own);
		cost->count += node.calls;
	}
	return true;
}

static bool merge_side(struct merger *merger, enum bt_side side, struct bt_error *error)
{
	const struct bt_diff_run *input = &run_of_side(merger->diff, side)->input;
	const struct bt_calltree_options options = { merge_part, .context = merger,
						     .with_inlined = merger->with_inlined };
	struct bt_calltree *tree;

	merger->side = side;
	tree = bt_calltree_new(input->recording, &input->walk, &options, error);
	if (!tree)
		return false;
	bt_calltree_free(tree);
	return true;
}

static void add_up_totals(const struct bt_diff *diff)
{
	for (size_t i = diff->nodes.count; i--;) {
		struct bt_diff_node *node = &diff->nodes.items[i];

		for (int side = 0; side < BT_SIDE_COUNT; side++) {
			add_cost(&node->totals[side], &node->function.costs[side]);
			if (i)
				add_cost(&diff->nodes.items[node->parent].totals[side],
					 &node->totals[side]);
		}
	}
}

bool bt_diff_stacks(struct bt_diff *diff, bool with_inlined, struct bt_diff_nodes *nodes,
		    struct bt_error *error)
{
	struct merger merger = { .diff = diff, .with_inlined = with_inlined };
	bool ok;

	diff->nodes.count = diff->node_keys.count = 0;
	ok = ((vec_push(&diff->nodes, (struct bt_diff_node){ 0 }) &&
	       vec_push(&diff->node_keys, 0)) ||
	      bt_fail_no_memory(error)) &&
	     merge_side(&merger, BT_NEW, error) && merge_side(&merger, BT_OLD, error);
	if (ok)
		add_up_totals(diff);
	*nodes = (struct bt_diff_nodes){ diff->nodes.items, diff->nodes.count };
	map_free(&merger.by_parent_and_key);
	vec_free(&merger.merged);
	return ok;
}

struct inclusive {
	uint32_t open; /* the function's frames on the stack that is being visited */
	struct bt_diff_cost own[BT_SIDE_COUNT], totals[BT_SIDE_COUNT];
};

/* Element 0 takes the nodes of functions that have no row, because they ran no instruction. */
static struct inclusive *inclusive_of(const struct bt_diff *diff, struct inclusive *all,
				      uint32_t node)
{
	return &all[map_get(&diff->function_numbers, diff->node_keys.items[node], 0)];
}

/* Only a function's outermost frame on a stack counts, or recursion would count work twice. */
static void add_up_inclusive(const struct bt_diff *diff, struct inclusive *all)
{
	const struct bt_diff_node *nodes = diff->nodes.items;

	for (uint32_t at = nodes->first_child; at;) {
		struct inclusive *function = inclusive_of(diff, all, at);

		for (int side = 0; side < BT_SIDE_COUNT; side++) {
			add_cost(&function->own[side], &nodes[at].function.costs[side]);
			if (!function->open)
				add_cost(&function->totals[side], &nodes[at].totals[side]);
		}
		function->open++;
		if (nodes[at].first_child) {
			at = nodes[at].first_child;
			continue;
		}
		for (; at && !nodes[at].next_sibling; at = nodes[at].parent)
			inclusive_of(diff, all, at)->open--;
		if (at) {
			inclusive_of(diff, all, at)->open--;
			at = nodes[at].next_sibling;
		}
	}
}

/* What a row has beyond the function's own cost in the tree is the cost of its inlined copies. */
static uint64_t with_callees(bool is_inlined, uint64_t in_row, uint64_t own, uint64_t total)
{
	return total + (is_inlined && in_row > own ? in_row - own : 0);
}

/* Also gives `function` its times, which only the call trees have measured. */
static struct bt_diff_row total_row(struct bt_diff_row *function, const struct inclusive *in_trees)
{
	struct bt_diff_row row = *function;

	for (int side = 0; side < BT_SIDE_COUNT; side++) {
		const struct bt_diff_cost *own = &in_trees->own[side];
		const struct bt_diff_cost *total = &in_trees->totals[side];
		struct bt_diff_cost *cost = &row.costs[side];

		cost->insns = with_callees(cost->is_inlined, cost->insns, own->insns, total->insns);
		cost->cycles =
			with_callees(cost->is_inlined, cost->cycles, own->cycles, total->cycles);
		cost->mispredicts = with_callees(cost->is_inlined, cost->mispredicts,
						 own->mispredicts, total->mispredicts);
		cost->nanoseconds = total->nanoseconds;
		cost->off_nanoseconds = total->off_nanoseconds;
		function->costs[side].nanoseconds = own->nanoseconds;
		function->costs[side].off_nanoseconds = own->off_nanoseconds;
	}
	return row;
}

bool bt_diff_functions_with_callees(struct bt_diff *diff, struct bt_diff_rows *own,
				    struct bt_diff_rows *totals, struct bt_error *error)
{
	struct bt_diff_nodes nodes;
	struct inclusive *all;

	diff->totals.count = 0;
	if (!bt_diff_functions(diff, own, error) || !bt_diff_stacks(diff, false, &nodes, error))
		return false;
	if (!vec_reserve(&diff->totals, own->count) ||
	    !(all = calloc(own->count + 1, sizeof(*all))))
		return bt_fail_no_memory(error);
	add_up_inclusive(diff, all);
	for (size_t i = 0; i < own->count; i++)
		diff->totals.items[diff->totals.count++] =
			total_row(&diff->functions.items[i], &all[i + 1]);
	*totals = (struct bt_diff_rows){ diff->totals.items, diff->totals.count };
	free(all);
	return true;
}
