/*
 * Finishes each part of a call tree. The nodes are put in preorder, so that a node's descendants
 * are a range, and its inclusive cost is the difference of two running sums.
 */
#include "decoder/calltree/call_walker.h"
#include "decoder/calltree/inline_tree.h"

enum {
	/* The batch that fills the table must not make its hash slots double. */
	DEFAULT_PART_NODES = 500000,
	EXPANSION = 10, /* how many times as much memory a node takes in the inline tree */
};

/* A node at its place in the preorder. */
struct ordered_node {
	uint32_t id;
	uint32_t parent;
	uint32_t end;
	uint32_t caller;
	uint64_t insns_before; /* in all earlier nodes */
};

struct bt_calltree {
	struct call_walker walker; /* first, so that its callbacks can find the tree */
	struct bt_calltree_counts counts;
	VEC(struct ordered_node) order;  /* has one more element than there are nodes */
	VEC(struct bt_work) work_before; /* likewise, if the node table has work */
	const struct bt_calltree_options *options;
	size_t open_nodes; /* those that the last part left to this one */
	struct inline_tree inlined;
	bool shows_inlined; /* the caller sees `inlined` in place of the nodes above */
};

static struct bt_work work_between(const struct bt_calltree *tree, uint32_t first, uint32_t end)
{
	if (tree->walker.table.has_work)
		return bt_work_since(&tree->work_before.items[end],
				     &tree->work_before.items[first]);
	return (struct bt_work){ .insns = tree->order.items[end].insns_before -
					  tree->order.items[first].insns_before };
}

/* Returns false on allocation failure. */
static bool find_caller(struct node_table *table, const struct node *node, uint32_t *caller)
{
	const uint32_t parent = table->nodes.items[node->parent].function;
	uint32_t at_site;

	*caller = parent;
	if (!node->from || (node->entered_by != BT_TRANSFER_TAIL_CALL && parent != BT_NO_FUNCTION))
		return true;
	at_site = function_table_find(&table->functions, node->space, node->from).function;
	if (!function_table_same(&table->functions, at_site, parent))
		*caller = at_site;
	return at_site != BT_NO_FUNCTION;
}

/* `next` starts as zeroes. It holds each node's size, and then where its next child goes. */
static bool place_nodes(struct bt_calltree *tree, uint32_t *next, uint32_t *numbers)
{
	struct node_table *table = &tree->walker.table;
	const uint32_t count = (uint32_t)table->nodes.count;

	for (uint32_t id = count; --id;)
		next[table->nodes.items[id].parent] += ++next[id];
	tree->order.items[0] = (struct ordered_node){ .end = count, .caller = BT_NO_FUNCTION };
	next[ROOT_NODE] = 1;
	for (uint32_t id = 1; id < count; id++) {
		const struct node *node = &table->nodes.items[id];
		const uint32_t number = next[node->parent];
		struct ordered_node *ordered = &tree->order.items[number];

		next[node->parent] += next[id];
		*ordered = (struct ordered_node){ id, numbers[node->parent], number + next[id],
						  .insns_before = node->insns };
		numbers[id] = number;
		next[id] = number + 1;
		if (!find_caller(table, node, &ordered->caller))
			return false;
	}
	return true;
}

/* Until now, `insns_before` has held each node's own instructions. */
static void sum_up_work(struct bt_calltree *tree)
{
	const struct node_table *table = &tree->walker.table;
	struct bt_work work = { 0 };
	uint64_t insns = 0;

	for (size_t number = 0; number <= table->nodes.count; number++) {
		struct ordered_node *ordered = &tree->order.items[number];
		const uint64_t own = ordered->insns_before;

		ordered->insns_before = insns;
		insns += own;
		if (!table->has_work)
			continue;
		tree->work_before.items[number] = work;
		bt_work_add(&work, &table->work.items[ordered->id]);
	}
}

static bool order_nodes(struct bt_calltree *tree)
{
	const struct node_table *table = &tree->walker.table;
	const size_t count = table->nodes.count;
	uint32_t *scratch = calloc(2 * count, sizeof(*scratch));
	const bool ok = scratch && vec_reserve(&tree->order, count + 1) &&
			(!table->has_work || vec_reserve(&tree->work_before, count + 1)) &&
			place_nodes(tree, scratch, scratch + count);

	free(scratch);
	if (!ok)
		return false;
	tree->order.items[count] = (struct ordered_node){ 0 };
	sum_up_work(tree);
	return true;
}

static bool add_function_totals(struct bt_calltree *tree)
{
	const struct node_table *table = &tree->walker.table;
	/* For each function, the end of the last subtree that its total includes. */
	uint32_t *covered = calloc(table->functions.all.count + 1, sizeof(*covered));

	for (uint32_t number = 1; covered && number < table->nodes.count; number++) {
		const struct ordered_node *ordered = &tree->order.items[number];
		const struct node *node = &table->nodes.items[ordered->id];
		struct bt_call_function *function;
		struct bt_work work;

		if (node->function == BT_NO_FUNCTION)
			continue;
		function = &table->functions.all.items[node->function];
		function->calls += node->offset ? 0 : node->calls;
		work = work_between(tree, number, number + 1);
		bt_work_add(&function->own, &work);
		if (number < covered[node->function])
			continue;
		covered[node->function] = ordered->end;
		work = work_between(tree, number, ordered->end);
		bt_work_add(&function->total, &work);
	}
	free(covered);
	return covered;
}

static bool finish_part(struct bt_calltree *tree)
{
	const struct bt_calltree_options *options = tree->options;
	const struct node_table *table = &tree->walker.table;
	struct bt_work work;

	if (!order_nodes(tree) || !add_function_totals(tree))
		return false;
	tree->counts.functions = table->functions.all.items;
	tree->counts.function_count = (uint32_t)table->functions.all.count;
	tree->counts.node_count = (uint32_t)table->nodes.count;
	tree->counts.part_count = tree->walker.spills + 1;
	tree->counts.gaps = tree->walker.gaps;
	work = work_between(tree, 0, tree->counts.node_count);
	/* The pass may have started again. */
	if (!tree->walker.spills)
		tree->counts.total = (struct bt_work){ 0 };
	bt_work_add(&tree->counts.total, &work);
	if (options && options->with_inlined) {
		tree->shows_inlined = false;
		if (!inline_tree_expand(&tree->inlined, tree))
			return false;
		tree->shows_inlined = true;
	}
	return !options || !options->visit_part || options->visit_part(options->context, tree);
}

static size_t part_nodes(const struct bt_calltree *tree)
{
	const struct bt_calltree_options *options = tree->options;
	const size_t asked = options ? options->part_nodes : 0;

	if (options && options->with_inlined)
		return (asked ? asked : DEFAULT_PART_NODES) / EXPANSION;
	/* Its work doubles the size of a node. */
	return asked ? asked : DEFAULT_PART_NODES / (tree->walker.table.has_work ? 2U : 1U);
}

static bool is_full(const struct call_walker *walker)
{
	const struct bt_calltree *tree = (const struct bt_calltree *)walker;

	/* Very deep stacks alone could fill the table. */
	return walker->table.nodes.count >=
		       MAX(part_nodes(tree), walker->spills ? 2 * tree->open_nodes : 0) ||
	       inline_tree_is_full(&tree->inlined);
}

static bool spill(struct call_walker *walker)
{
	struct bt_calltree *tree = (struct bt_calltree *)walker;

	if (!finish_part(tree) || !call_walker_drop_nodes(walker))
		return false;
	tree->open_nodes = walker->table.nodes.count;
	return true;
}

static struct bt_calltree *new_tree(const struct bt_recording *recording,
				    const struct bt_walk *walk,
				    const struct bt_calltree_options *options,
				    const struct history_source *source, bool flattens,
				    struct bt_error *error)
{
	struct bt_calltree *tree = calloc(1, sizeof(*tree));
	struct bt_calltree_options for_inlined = { .visit_run = inline_tree_add_run };

	if (!tree) {
		bt_fail_no_memory(error);
		return NULL;
	}
	for_inlined.context = &tree->inlined;
	tree->options = options;
	tree->walker =
		(struct call_walker){ recording,
				      walk,
				      error,
				      .options = options && options->with_inlined ? &for_inlined
										  : options,
				      .source = source,
				      .flattens = flattens,
				      .is_full = is_full,
				      .spill = spill };
	if (call_walker_run(&tree->walker)) {
		node_table_seal(&tree->walker.table);
		if (finish_part(tree))
			return tree;
		bt_fail_no_memory(error);
	}
	bt_calltree_free(tree);
	return NULL;
}

struct bt_calltree *bt_calltree_new(const struct bt_recording *recording,
				    const struct bt_walk *walk,
				    const struct bt_calltree_options *options,
				    struct bt_error *error)
{
	return new_tree(recording, walk, options, NULL, false, error);
}

struct bt_calltree *calltree_new_flattened(const struct bt_recording *recording,
					   const struct bt_walk *walk,
					   const struct bt_calltree_options *options,
					   const struct history_source *source,
					   struct bt_error *error)
{
	return new_tree(recording, walk, options, source, true, error);
}

void bt_calltree_free(struct bt_calltree *tree)
{
	if (!tree)
		return;
	call_walker_free(&tree->walker);
	inline_tree_free(&tree->inlined);
	vec_free(&tree->order);
	vec_free(&tree->work_before);
	free(tree);
}

const struct bt_calltree_counts *bt_calltree_counts(const struct bt_calltree *tree)
{
	return tree->shows_inlined ? &tree->inlined.counts : &tree->counts;
}

static struct bt_call_node plain_node(const struct bt_calltree *tree, uint32_t number)
{
	const struct node_table *table = &tree->walker.table;
	const struct ordered_node *ordered = &tree->order.items[number];
	const struct node *node = &table->nodes.items[ordered->id];

	return (struct bt_call_node){
		.parent = ordered->parent,
		.end = ordered->end,
		.id = ordered->id,
		.function = node->function,
		.caller = ordered->caller,
		.entered_by = (enum bt_transfer)node->entered_by,
		.repeats_parent = node->repeats_parent,
		.comm = number && !ordered->parent ? table->comms.items[node->comm] : NULL,
		.space = node->space,
		.entry = node->to,
		.call_site = node->from,
		.calls = node->calls,
		.own = work_between(tree, number, number + 1),
		.total = work_between(tree, number, ordered->end),
	};
}

struct bt_call_node bt_calltree_node(const struct bt_calltree *tree, uint32_t number)
{
	return tree->shows_inlined ? tree->inlined.nodes.items[number] : plain_node(tree, number);
}
