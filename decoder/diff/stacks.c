/* Merges the call trees of two runs by the keys of their functions. */
#include "decoder/diff/diff.h"
#include "decoder/diff/stack_sorter.h"

enum {
	STACKS_IN_MEMORY = 8 << 20 /* bytes */
};

/* Code without a symbol is named after its binary, which can have another name on each side. */
struct stack_function {
	bool has_row[BT_SIDE_COUNT];
	struct bt_diff_row rows[BT_SIDE_COUNT];
};

struct bt_diff_stacks {
	struct stack_sorter sorter;
	VEC(struct stack_function) functions; /* element 0 stands for no function */
	struct bt_stack_cost totals[BT_SIDE_COUNT];
};

struct merger {
	struct bt_diff *diff;
	struct bt_diff_stacks *stacks;
	bool with_inlined;
	enum bt_side side;
	struct map function_numbers; /* from a key to an index of the stacks' `functions` */
	VEC(uint32_t) merged;        /* the sorter's node for each node of a call tree */
	bool has_sorter_failed;
	struct bt_error sorter_error;
};

/* Returns a function's index in the stacks' `functions`, or 0 on allocation failure. */
static uint32_t number_of(struct merger *merger, const struct bt_function *function)
{
	struct bt_diff_stacks *stacks = merger->stacks;
	const struct diff_run *run = run_of_side(merger->diff, merger->side);
	const uint64_t key = function_key(run, function);
	uint32_t number = (uint32_t)map_get(&merger->function_numbers, key, 0);
	struct bt_diff_row *row;

	if (!number) {
		number = (uint32_t)stacks->functions.count;
		if (!vec_push(&stacks->functions, (struct stack_function){ 0 }) ||
		    !map_put(&merger->function_numbers, key, 0, number))
			return 0;
	}
	if (stacks->functions.items[number].has_row[merger->side])
		return number;
	stacks->functions.items[number].has_row[merger->side] = true;
	row = &stacks->functions.items[number].rows[merger->side];
	row->place = function->entry;
	row->has_entry = key != binary_key(run, &function->entry);
	return name_row(merger->diff, merger->side, function->name, row) ? number : 0;
}

/* Returns 0 on allocation failure. */
static uint32_t child_of(struct merger *merger, uint32_t parent, const struct bt_function *function)
{
	struct stack_sorter *sorter = &merger->stacks->sorter;
	const uint32_t number = number_of(merger, function);

	if (!number)
		return 0;
	if (sorter->nodes.items[parent].function == number && is_split_part(function->name))
		return parent;
	return stack_sorter_child(sorter, parent, number);
}

static bool merge_part(void *context, const struct bt_calltree *tree)
{
	struct merger *merger = context;
	const struct bt_calltree_counts *counts = bt_calltree_counts(tree);
	struct stack_sorter *sorter = &merger->stacks->sorter;

	merger->merged.count = 0;
	if (!stack_sorter_begin_part(sorter))
		return false;
	for (uint32_t i = 0; i < counts->node_count; i++) {
		const struct bt_call_node node = bt_calltree_node(tree, i);
		const struct bt_stack_cost own = { node.own.insns, node.own.cycles };
		/* The nodes of threads are left out, because a renamed program renames them. */
		uint32_t merged = i ? merger->merged.items[node.parent] : 0;

		if (node.function != BT_NO_FUNCTION && !node.repeats_parent &&
		    !(merged =
			      child_of(merger, merged, &counts->functions[node.function].function)))
			return false;
		if (!vec_push(&merger->merged, merged))
			return false;
		bt_stack_cost_add(&sorter->nodes.items[merged].own, own);
		bt_stack_cost_add(&merger->stacks->totals[merger->side], own);
	}
	merger->has_sorter_failed =
		!stack_sorter_end_part(sorter, merger->side, &merger->sorter_error);
	return !merger->has_sorter_failed;
}

static bool merge_side(struct merger *merger, enum bt_side side, struct bt_error *error)
{
	const struct bt_calltree_options options = { merge_part, .context = merger,
						     .with_inlined = merger->with_inlined };

	merger->side = side;
	if (visit_call_tree(run_of_side(merger->diff, side), options, error))
		return true;
	/* A call tree takes any failure of its callback for a lack of memory. */
	if (merger->has_sorter_failed)
		*error = merger->sorter_error;
	return false;
}

/* The new side goes first, so that a stack has the new run's names if it ran there. */
struct bt_diff_stacks *bt_diff_stacks_new(struct bt_diff *diff, bool with_inlined,
					  struct bt_error *error)
{
	struct bt_diff_stacks *stacks = calloc(1, sizeof(*stacks));
	struct merger merger = { diff, stacks, .with_inlined = with_inlined };
	bool ok;

	if (!stacks) {
		bt_fail_no_memory(error);
		return NULL;
	}
	stacks->sorter.memory_limit = STACKS_IN_MEMORY;
	ok = (vec_push(&stacks->functions, (struct stack_function){ 0 }) ||
	      bt_fail_no_memory(error)) &&
	     merge_side(&merger, BT_NEW, error) && merge_side(&merger, BT_OLD, error) &&
	     stack_sorter_finish(&stacks->sorter, error);
	map_free(&merger.function_numbers);
	vec_free(&merger.merged);
	if (ok)
		return stacks;
	bt_diff_stacks_free(stacks);
	return NULL;
}

void bt_diff_stacks_free(struct bt_diff_stacks *stacks)
{
	if (!stacks)
		return;
	stack_sorter_free(&stacks->sorter);
	vec_free(&stacks->functions);
	free(stacks);
}

const struct bt_stack_cost *bt_diff_stacks_totals(const struct bt_diff_stacks *stacks)
{
	return stacks->totals;
}

bool bt_diff_stacks_next(struct bt_diff_stacks *stacks, struct bt_diff_stack *stack)
{
	struct sorted_stack sorted;

	if (!stack_sorter_next(&stacks->sorter, &sorted))
		return false;
	*stack = (struct bt_diff_stack){
		sorted.depth,
		&stacks->functions.items[sorted.function].rows[sorted.first_side],
		{ sorted.own[BT_OLD], sorted.own[BT_NEW] }
	};
	return true;
}
