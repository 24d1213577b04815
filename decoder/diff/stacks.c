/* Merges the call trees of two runs by the keys of their functions. */
#include "decoder/diff/diff.h"

struct merger {
	struct bt_diff *diff;
	bool with_inlined;
	enum bt_side side;
	/* From a key and a side to an index of `stack_functions`; each side has its own names. */
	struct map function_numbers;
	VEC(uint64_t) keys;   /* of `stack_functions` */
	struct map children;  /* from a parent and a function's key to a node's index */
	VEC(uint32_t) merged; /* the merged node of each node of a call tree */
};

static void add_cost(struct bt_stack_cost *sum, struct bt_stack_cost cost)
{
	sum->insns += cost.insns;
	sum->cycles += cost.cycles;
}

/* Returns a function's index in `stack_functions`, or 0 on allocation failure. */
static uint32_t number_of(struct merger *merger, const struct bt_function *function, uint64_t key)
{
	struct bt_diff *diff = merger->diff;
	const uint32_t known = (uint32_t)map_get(&merger->function_numbers, key, merger->side);
	const uint32_t number = (uint32_t)diff->stack_functions.count;
	struct bt_diff_row row = { .place = function->entry };

	if (known)
		return known;
	row.has_entry = key != binary_key(run_of_side(diff, merger->side), &function->entry);
	if (!name_row(diff, merger->side, function->name, &row) ||
	    !vec_push(&diff->stack_functions, row) || !vec_push(&merger->keys, key) ||
	    !map_put(&merger->function_numbers, key, merger->side, number))
		return 0;
	return number;
}

/* Returns 0 on allocation failure. */
static uint32_t child_of(struct merger *merger, uint32_t parent, const struct bt_function *function)
{
	struct bt_diff *diff = merger->diff;
	const uint64_t key = function_key(run_of_side(diff, merger->side), function);
	const uint32_t known = (uint32_t)map_get(&merger->children, parent, key);
	const uint32_t number = (uint32_t)diff->nodes.count;
	struct bt_diff_node node = { .parent = parent,
				     .next_sibling = diff->nodes.items[parent].first_child };

	if (known)
		return known;
	if (merger->keys.items[diff->nodes.items[parent].function] == key &&
	    is_split_part(function->name))
		return parent;
	if (number == UINT32_MAX || !(node.function = number_of(merger, function, key)) ||
	    !vec_push(&diff->nodes, node) || !map_put(&merger->children, parent, key, number))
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
		/* The nodes of threads are left out, because a renamed program renames them. */
		uint32_t merged = i ? merger->merged.items[node.parent] : 0;

		if (node.function != BT_NO_FUNCTION && !node.repeats_parent &&
		    !(merged =
			      child_of(merger, merged, &counts->functions[node.function].function)))
			return false;
		if (!vec_push(&merger->merged, merged))
			return false;
		add_cost(&merger->diff->nodes.items[merged].own[merger->side],
			 (struct bt_stack_cost){ node.own.insns, node.own.cycles });
	}
	return true;
}

static bool merge_side(struct merger *merger, enum bt_side side, struct bt_error *error)
{
	const struct bt_calltree_options options = { merge_part, .context = merger,
						     .with_inlined = merger->with_inlined };

	merger->side = side;
	return visit_call_tree(run_of_side(merger->diff, side), options, error);
}

static void add_up_totals(const struct bt_diff *diff)
{
	for (size_t i = diff->nodes.count; i--;) {
		struct bt_diff_node *node = &diff->nodes.items[i];

		for (int side = 0; side < BT_SIDE_COUNT; side++) {
			add_cost(&node->totals[side], node->own[side]);
			if (i)
				add_cost(&diff->nodes.items[node->parent].totals[side],
					 node->totals[side]);
		}
	}
}

bool bt_diff_stacks(struct bt_diff *diff, bool with_inlined, struct bt_diff_nodes *nodes,
		    struct bt_error *error)
{
	struct merger merger = { .diff = diff, .with_inlined = with_inlined };
	bool ok;

	diff->nodes.count = diff->stack_functions.count = 0;
	ok = ((vec_push(&diff->nodes, (struct bt_diff_node){ 0 }) &&
	       vec_push(&diff->stack_functions, (struct bt_diff_row){ 0 }) &&
	       vec_push(&merger.keys, 0)) ||
	      bt_fail_no_memory(error)) &&
	     merge_side(&merger, BT_NEW, error) && merge_side(&merger, BT_OLD, error);
	if (ok)
		add_up_totals(diff);
	*nodes = (struct bt_diff_nodes){ diff->nodes.items, diff->nodes.count,
					 diff->stack_functions.items };
	map_free(&merger.function_numbers);
	vec_free(&merger.keys);
	map_free(&merger.children);
	vec_free(&merger.merged);
	return ok;
}
