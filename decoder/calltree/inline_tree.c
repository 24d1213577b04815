#include "decoder/calltree/inline_tree.h"

#include <support/prorate.h>
#include <support/util.h>

#define NO_NODE UINT32_MAX /* stands for an allocation failure */

enum {
	/* A part ends at either of these. Both leave room below the size at which a table grows. */
	MAX_NODE_RUNS = (1 << 16) - (1 << 13),
	MAX_DIVIDED_RUNS = (1 << 18) - (1 << 15),
};

/* All executions, in one node of the plain tree, of a run that has inlined code. */
struct node_run {
	const struct bt_space *space;
	struct run_parts blocks;
	uint32_t node_id;
	uint32_t insns;
	struct bt_work work;
};

/* The nodes of a part, each after its parent but not yet in preorder. */
struct expansion {
	struct inline_tree *tree;
	const struct bt_calltree *plain;
	VEC(struct bt_call_node) nodes;
	struct map inlined;  /* finds an inlined node by its parent and copy */
	uint32_t *by_number; /* the index here of each node of the plain tree */
	uint32_t *by_id;
};

bool inline_tree_add_run(void *context, uint32_t node_id, const struct bt_space *space,
			 const struct bt_item *run)
{
	struct inline_tree *tree = context;
	const bool is_timed = bt_item_has(run, BT_HAS_CYCLES);
	struct run_parts blocks;
	uint64_t number;

	if (!bt_item_has(run, BT_HAS_START) || !run->insns)
		return true;
	blocks = inlined_blocks_of(&tree->blocks, space, run);
	if (!blocks.count ||
	    (blocks.count == 1 && !tree->blocks.all.items[blocks.first].frame_count))
		return !tree->blocks.failed;
	number = map_get(&tree->run_numbers, node_id, blocks.first);
	if (!number &&
	    !(vec_push(&tree->runs,
		       (struct node_run){ space, blocks, node_id, .insns = run->insns }) &&
	      map_put(&tree->run_numbers, node_id, blocks.first, number = tree->runs.count)))
		return false;
	bt_work_add(&tree->runs.items[number - 1].work,
		    &(struct bt_work){ run->insns, is_timed ? run->cycles : 0,
				       is_timed ? run->cycle_insns : 0,
				       .nanoseconds = run->duration });
	return true;
}

bool inline_tree_is_full(const struct inline_tree *tree)
{
	return tree->runs.count >= MAX_NODE_RUNS || tree->blocks.runs.count >= MAX_DIVIDED_RUNS;
}

/* Returns the index of a function, which is added if it is new, or BT_NO_FUNCTION on failure. */
static uint32_t intern_function(struct inline_tree *tree, struct bt_call_function function)
{
	const uint64_t binary = (uintptr_t)function.function.entry.binary;
	uint64_t number = function.source ? map_get(&tree->function_numbers, binary,
						    function.source->function)
					  : 0;

	if (number) {
		/* A symbol describes a function better than an inlined copy does. */
		struct bt_call_function *known = &tree->functions.items[number - 1];

		if (known->is_only_inlined && !function.is_only_inlined) {
			known->function = function.function;
			known->is_only_inlined = false;
		}
		return (uint32_t)number - 1;
	}
	if (!vec_push(&tree->functions, function) ||
	    (function.source && !map_put(&tree->function_numbers, binary, function.source->function,
					 tree->functions.count)))
		return BT_NO_FUNCTION;
	return (uint32_t)tree->functions.count - 1;
}

static bool add_plain_functions(struct inline_tree *tree, const struct bt_calltree_counts *plain)
{
	while (tree->plain_functions.count < plain->function_count) {
		const struct bt_call_function *own = &plain->functions[tree->plain_functions.count];
		struct bt_source_frames frames = { 0 };
		uint32_t index;

		if (own->function.size && !own->is_stub)
			bt_space_source_frames(own->function.entry.space,
					       own->function.entry.address, &frames);
		index = intern_function(tree,
					(struct bt_call_function){
						own->function, own->is_stub,
						.source = frames.count ? frames.frames[0] : NULL });
		if (index == BT_NO_FUNCTION || !vec_push(&tree->plain_functions, index))
			return false;
	}
	return true;
}

static uint32_t own_function(const struct inline_tree *tree, uint32_t plain)
{
	return plain == BT_NO_FUNCTION ? plain : tree->plain_functions.items[plain];
}

static uint32_t inlined_child(struct expansion *expansion, uint32_t parent,
			      const struct bt_source_frame *frame, const struct bt_space *space,
			      uint64_t address)
{
	const uint64_t known = map_get(&expansion->inlined, parent, frame->copy);
	struct bt_call_node node;
	struct bt_place start;

	if (known)
		return (uint32_t)known;
	start = bt_place_beside(bt_place_at(space, address), frame->start);
	node = (struct bt_call_node){
		.parent = parent,
		.function =
			intern_function(expansion->tree,
					(struct bt_call_function){ { frame->name, start, 1, false },
								   .source = frame,
								   .is_only_inlined = true }),
		.caller = expansion->nodes.items[parent].function,
		.entered_by = BT_TRANSFER_CALL,
		.space = space,
		.entry = address,
		.call_site = address,
		.inlined = frame,
	};
	return node.function != BT_NO_FUNCTION && vec_push(&expansion->nodes, node) &&
			       map_put(&expansion->inlined, parent, frame->copy,
				       expansion->nodes.count - 1)
		       ? (uint32_t)expansion->nodes.count - 1
		       : NO_NODE;
}

/* Returns the node under `node` for the innermost function that is inlined at an address. */
static uint32_t descend(struct expansion *expansion, uint32_t node, const struct bt_space *space,
			uint64_t address)
{
	const uint32_t function = expansion->nodes.items[node].function;
	const struct bt_source_frame *own =
		function == BT_NO_FUNCTION ? NULL
					   : expansion->tree->functions.items[function].source;
	struct bt_source_frames frames;

	if (!own)
		return node;
	bt_space_source_frames(space, address, &frames);
	/* After a tail call or a fall into the next function, the address is not in this one. */
	if (!frames.count || frames.frames[0]->function != own->function)
		return node;
	for (size_t i = 1; i < frames.count && node != NO_NODE; i++)
		node = inlined_child(expansion, node, frames.frames[i], space, address);
	return node;
}

static bool add_plain_node(struct expansion *expansion, uint32_t number)
{
	struct bt_call_node node = bt_calltree_node(expansion->plain, number);
	const uint32_t parent = expansion->by_number[node.parent];

	node.function = own_function(expansion->tree, node.function);
	node.caller = own_function(expansion->tree, node.caller);
	node.parent = number && node.call_site && node.space && !node.repeats_parent
			      ? descend(expansion, parent, node.space, node.call_site)
			      : parent;
	if (node.parent == NO_NODE)
		return false;
	if (node.parent != parent)
		node.caller = expansion->nodes.items[node.parent].function;
	expansion->by_number[number] = expansion->by_id[node.id] = (uint32_t)expansion->nodes.count;
	return vec_push(&expansion->nodes, node);
}

static void move_share(uint64_t *from, uint64_t *to, uint64_t amount, const struct run_part *part,
		       uint32_t insns)
{
	const uint64_t share = MIN(share_of(amount, part->before, part->insns, insns), *from);

	*to += share;
	*from -= share;
}

static bool divide_run(struct expansion *expansion, const struct node_run *run)
{
	const struct inlined_block *blocks = &expansion->tree->blocks.all.items[run->blocks.first];
	const uint32_t node = expansion->by_id[run->node_id];

	for (size_t i = 0; i < run->blocks.count; i++) {
		const struct run_part *part = &blocks[i].part;
		const uint32_t inner = blocks[i].frame_count
					       ? descend(expansion, node, run->space, part->start)
					       : node;
		struct bt_work *from = &expansion->nodes.items[node].own, *to;

		if (inner == NO_NODE)
			return false;
		if (inner == node)
			continue;
		to = &expansion->nodes.items[inner].own;
		move_share(&from->insns, &to->insns, run->work.insns, part, run->insns);
		move_share(&from->cycles, &to->cycles, run->work.cycles, part, run->insns);
		move_share(&from->cycle_insns, &to->cycle_insns, run->work.cycle_insns, part,
			   run->insns);
		move_share(&from->nanoseconds, &to->nanoseconds, run->work.nanoseconds, part,
			   run->insns);
	}
	return true;
}

/*
 * Copies the nodes to the tree in preorder. In the expansion, `end` first holds the size of a
 * subtree and then where the node's next child goes, and `id` becomes the node's number.
 */
static bool put_in_preorder(struct expansion *expansion)
{
	struct inline_tree *tree = expansion->tree;
	struct bt_call_node *nodes = expansion->nodes.items;
	const uint32_t count = (uint32_t)expansion->nodes.count;

	tree->nodes.count = 0;
	if (!count || !vec_reserve(&tree->nodes, count))
		return false;
	tree->nodes.count = count;
	vec_each(node, &expansion->nodes) {
		node->end = 1;
		node->total = node->own;
	}
	for (uint32_t i = count; --i;) {
		nodes[nodes[i].parent].end += nodes[i].end;
		bt_work_add(&nodes[nodes[i].parent].total, &nodes[i].total);
	}
	for (uint32_t i = 0; i < count; i++) {
		struct bt_call_node *parent = &nodes[nodes[i].parent];
		const uint32_t number = i ? parent->end : 0, size = nodes[i].end;

		parent->end += size;
		nodes[i].id = number;
		nodes[i].end = number + 1;
		tree->nodes.items[number] = nodes[i];
		tree->nodes.items[number].parent = parent->id;
		tree->nodes.items[number].end = number + size;
	}
	return true;
}

static bool add_function_totals(struct inline_tree *tree, const struct bt_calltree_counts *plain)
{
	/* For each function, the end of the last subtree that its total includes. */
	uint32_t *covered = calloc(tree->functions.count + 1, sizeof(*covered));

	for (uint32_t number = 0; covered && number < tree->nodes.count; number++) {
		const struct bt_call_node *node = &tree->nodes.items[number];

		if (node->function == BT_NO_FUNCTION)
			continue;
		bt_work_add(&tree->functions.items[node->function].own, &node->own);
		if (number < covered[node->function])
			continue;
		covered[node->function] = node->end;
		bt_work_add(&tree->functions.items[node->function].total, &node->total);
	}
	vec_each(function, &tree->functions)
		function->calls = 0;
	for (uint32_t i = 0; i < plain->function_count; i++)
		tree->functions.items[own_function(tree, i)].calls += plain->functions[i].calls;
	free(covered);
	return covered;
}

static void drop_runs(struct inline_tree *tree)
{
	vec_free(&tree->runs);
	map_free(&tree->run_numbers);
	if (tree->blocks.runs.count >= MAX_DIVIDED_RUNS) {
		inlined_blocks_free(&tree->blocks);
		tree->blocks = (struct inlined_blocks){ 0 };
	}
}

bool inline_tree_expand(struct inline_tree *tree, const struct bt_calltree *plain)
{
	const struct bt_calltree_counts *counts = bt_calltree_counts(plain);
	uint32_t *indexes = calloc(2 * (size_t)counts->node_count, sizeof(*indexes));
	struct expansion expansion = { tree, plain, .by_number = indexes };
	bool ok = indexes && add_plain_functions(tree, counts);

	expansion.by_id = ok ? indexes + counts->node_count : NULL;
	for (uint32_t number = 0; ok && number < counts->node_count; number++)
		ok = add_plain_node(&expansion, number);
	vec_each(run, &tree->runs)
		ok = ok && divide_run(&expansion, run);
	ok = ok && put_in_preorder(&expansion) && add_function_totals(tree, counts);
	tree->counts = *counts;
	tree->counts.functions = tree->functions.items;
	tree->counts.function_count = (uint32_t)tree->functions.count;
	tree->counts.node_count = (uint32_t)tree->nodes.count;
	drop_runs(tree);
	vec_free(&expansion.nodes);
	map_free(&expansion.inlined);
	free(indexes);
	return ok;
}

void inline_tree_free(struct inline_tree *tree)
{
	vec_free(&tree->runs);
	map_free(&tree->run_numbers);
	inlined_blocks_free(&tree->blocks);
	vec_free(&tree->nodes);
	vec_free(&tree->functions);
	map_free(&tree->function_numbers);
	vec_free(&tree->plain_functions);
}
