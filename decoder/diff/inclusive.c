/* Adds the callees to each function's cost, from the call trees of two runs. */
#include "decoder/diff/diff.h"

struct inclusive {
	struct bt_work own[BT_SIDE_COUNT], totals[BT_SIDE_COUNT];
	/* In the current part, the end of the last subtree that a total includes. */
	uint32_t covered;
};

struct adder {
	const struct bt_diff *diff;
	enum bt_side side;
	/* Element 0 takes the functions that have no row, because they ran no instruction. */
	struct inclusive *all;
	VEC(struct inclusive *) by_function; /* of the call tree */
};

static bool find_functions(struct adder *adder, const struct bt_calltree_counts *counts)
{
	const struct diff_run *run = run_of_side(adder->diff, adder->side);

	while (adder->by_function.count < counts->function_count) {
		const uint64_t key =
			function_key(run, &counts->functions[adder->by_function.count].function);

		if (!vec_push(&adder->by_function,
			      &adder->all[map_get(&adder->diff->function_numbers, key, 0)]))
			return false;
	}
	return true;
}

/*
 * Only a function's outermost frame on a stack counts, or recursion would count work twice. The
 * tree's own totals will not do, because a row also has a function's clones.
 */
static bool add_part(void *context, const struct bt_calltree *tree)
{
	const struct bt_calltree_counts *counts = bt_calltree_counts(tree);
	struct adder *adder = context;

	if (!find_functions(adder, counts))
		return false;
	vec_each(function, &adder->by_function)
		(*function)->covered = 0;
	for (uint32_t i = 0; i < counts->node_count; i++) {
		const struct bt_call_node node = bt_calltree_node(tree, i);
		struct inclusive *function;

		if (node.function == BT_NO_FUNCTION)
			continue;
		function = adder->by_function.items[node.function];
		bt_work_add(&function->own[adder->side], &node.own);
		if (i < function->covered)
			continue;
		function->covered = node.end;
		bt_work_add(&function->totals[adder->side], &node.total);
	}
	return true;
}

static bool add_side(struct adder *adder, enum bt_side side, struct bt_error *error)
{
	adder->side = side;
	adder->by_function.count = 0;
	return visit_call_tree(run_of_side(adder->diff, side),
			       (struct bt_calltree_options){ add_part, .context = adder }, error);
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
		const struct bt_work *own = &in_trees->own[side];
		const struct bt_work *total = &in_trees->totals[side];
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
	struct adder adder = { .diff = diff };
	bool ok;

	diff->totals.count = 0;
	if (!bt_diff_functions(diff, own, error))
		return false;
	if (!vec_reserve(&diff->totals, own->count) ||
	    !(adder.all = calloc(own->count + 1, sizeof(*adder.all))))
		return bt_fail_no_memory(error);
	ok = add_side(&adder, BT_NEW, error) && add_side(&adder, BT_OLD, error);
	for (size_t i = 0; ok && i < own->count; i++)
		diff->totals.items[diff->totals.count++] =
			total_row(&diff->functions.items[i], &adder.all[i + 1]);
	*totals = (struct bt_diff_rows){ diff->totals.items, diff->totals.count };
	free(adder.all);
	vec_free(&adder.by_function);
	return ok;
}
