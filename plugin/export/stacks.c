#include "plugin/export/stacks.h"

enum {
	MAX_NODES = 1 << 20,
	SPILLED_NODES = MAX_NODES / 4, /* the next part of the call tree must still fit */
	FIRST_SLOTS = 1024,
};

#define NO_NODE UINT32_MAX /* stands for an allocation failure */

/* Returns the slot that has this child, or else the free slot where it belongs. */
static uint32_t *child_slot(const struct stacks *stacks, uint32_t parent, uint64_t name_hash)
{
	for (size_t i = hash_pair(parent, name_hash);; i++) {
		uint32_t *slot = &stacks->children[i & stacks->mask];
		const struct stack_node *node = &stacks->nodes.items[*slot];

		if (!*slot || (node->parent == parent && node->name_hash == name_hash))
			return slot;
	}
}

static bool index_children(struct stacks *stacks, size_t slot_count)
{
	free(stacks->children);
	stacks->children = calloc(slot_count, sizeof(*stacks->children));
	stacks->mask = slot_count - 1;
	for (uint32_t i = 1; stacks->children && i < stacks->nodes.count; i++)
		*child_slot(stacks, stacks->nodes.items[i].parent,
			    stacks->nodes.items[i].name_hash) = i;
	return stacks->children;
}

static uint32_t child(struct stacks *stacks, uint32_t parent, const char *name, uint64_t hash,
		      uint32_t routine)
{
	const uint32_t added = (uint32_t)stacks->nodes.count;
	uint32_t *slot;

	if (parent == NO_NODE || !stacks->children)
		return NO_NODE;
	slot = child_slot(stacks, parent, hash);
	if (likely(*slot))
		return *slot;
	if (added >= MAX_NODES && !stacks->spill) {
		stacks->was_full = true;
		return parent;
	}
	if (!vec_push(&stacks->nodes, (struct stack_node){ name, hash, 0, parent, routine }))
		return NO_NODE;
	*slot = added;
	return added <= stacks->mask / 2 || index_children(stacks, 2 * (stacks->mask + 1))
		       ? added
		       : NO_NODE;
}

static uint32_t named_child(struct stacks *stacks, uint32_t parent, const char *name)
{
	return child(stacks, parent, name, hash_text(name), NO_SITE);
}

static uint32_t thread_node(struct stacks *stacks, const char *comm)
{
	return named_child(stacks, 0, comm && *comm ? comm : "[unknown]");
}

static uint32_t routine_child(struct stacks *stacks, uint32_t parent, uint32_t index)
{
	const struct routine *routine = &stacks->exporter->sites.routines.items[index];

	return child(stacks, parent, routine->name, routine->name_hash, index);
}

static uint32_t frame_child(struct stacks *stacks, uint32_t parent, const struct bt_call_node *node)
{
	return node->inlined
		       ? named_child(stacks, parent, node->inlined->name)
		       : routine_child(stacks, parent, stacks->routines.items[node->function]);
}

static bool begin_tree(struct stacks *stacks)
{
	stacks->nodes.count = 0;
	return vec_push(&stacks->nodes, (struct stack_node){ "all", .routine = NO_SITE }) &&
	       index_children(stacks, FIRST_SLOTS);
}

static bool find_routines(struct stacks *stacks, const struct bt_calltree_counts *counts)
{
	struct sites *sites = &stacks->exporter->sites;

	/* A function that was only inlined in one part can have a symbol in the next. */
	if (stacks->exporter->job->request->inlined)
		stacks->routines.count = 0;
	while (stacks->routines.count < counts->function_count) {
		const uint32_t site =
			site_of(sites, &counts->functions[stacks->routines.count].function.entry);

		if (site == NO_SITE || !vec_push(&stacks->routines, sites->all.items[site].routine))
			return false;
	}
	return true;
}

static bool add_weight(struct stacks *stacks, uint32_t node, uint64_t weight)
{
	if (node == NO_NODE)
		return false;
	stacks->nodes.items[node].weight += weight;
	stacks->total += weight;
	return true;
}

/* Finds the position of a function's node from its parent's, and adds the node's own weight. */
static bool add_frame(struct stacks *stacks, const struct bt_call_node *node,
		      struct stack_position *at)
{
	const uint64_t weight = work_weight(&node->own, stacks->weight);
	const uint32_t outside = at->node;
	uint32_t innermost;

	at->depth++;
	if (at->depth <= stacks->max_depth)
		at->node = frame_child(stacks, outside, node);
	else if (at->depth - 1 == stacks->max_depth)
		at->node = named_child(stacks, outside, "[deeper]");
	if (!weight)
		return at->node != NO_NODE;
	innermost = at->depth <= stacks->max_depth ? at->node : frame_child(stacks, outside, node);
	return at->node != NO_NODE && add_weight(stacks, innermost, weight);
}

static bool add_part(void *context, const struct bt_calltree *tree)
{
	const struct bt_calltree_counts *counts = bt_calltree_counts(tree);
	struct stacks *stacks = context;

	if (stacks->spill && stacks->nodes.count >= SPILLED_NODES) {
		stacks->spill(stacks);
		if (!begin_tree(stacks))
			return false;
	}
	if ((stacks->totals && !function_totals_set(stacks->totals, counts)) ||
	    !find_routines(stacks, counts) || !vec_reserve(&stacks->positions, counts->node_count))
		return false;
	for (uint32_t i = 1; i < counts->node_count; i++) {
		const struct bt_call_node node = bt_calltree_node(tree, i);
		struct stack_position *positions = stacks->positions.items;

		if (!work_weight(&node.total, stacks->weight)) {
			i = node.end - 1;
		} else if (node.function == BT_NO_FUNCTION) {
			positions[i] = (struct stack_position){ thread_node(stacks, node.comm), 0 };
		} else {
			/* A node that repeats its parent is the same frame, so it has the same
			 * place. */
			positions[i] =
				positions[node.repeats_parent
						  ? bt_calltree_node(tree, node.parent).parent
						  : node.parent];
			if (stacks->hides_stubs && counts->functions[node.function].is_stub
				    ? !add_weight(stacks, positions[i].node,
						  work_weight(&node.own, stacks->weight))
				    : !add_frame(stacks, &node, &positions[i]))
				return false;
		}
	}
	return true;
}

bool stacks_count(struct stacks *stacks)
{
	if (has_call_stacks(stacks->exporter->job->summary))
		stacks->weight = WEIGHT_DEFAULT;
	return check_allocation(stacks->exporter, begin_tree(stacks)) &&
	       export_calltree(stacks->exporter, add_part, stacks);
}

void stacks_free(struct stacks *stacks)
{
	vec_free(&stacks->nodes);
	free(stacks->children);
	vec_free(&stacks->positions);
	vec_free(&stacks->routines);
}
