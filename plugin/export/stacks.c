#include "plugin/export/stacks.h"

#include "plugin/export/calls.h"

enum {
	MAX_NODES = 1 << 20
};

#define NO_NODE UINT32_MAX /* stands for an allocation failure */

static uint32_t child(struct stacks *stacks, uint32_t parent, const char *name, uint64_t hash,
		      uint32_t routine)
{
	const uint64_t known =
		parent == NO_NODE ? NO_NODE : map_get(&stacks->children, parent, hash);

	if (likely(known))
		return (uint32_t)known;
	if (stacks->nodes.count >= MAX_NODES && !stacks->spill) {
		stacks->was_full = true;
		return parent;
	}
	if (!vec_push(&stacks->nodes, (struct stack_node){ name, 0, parent, routine }) ||
	    !map_put(&stacks->children, parent, hash, stacks->nodes.count - 1))
		return NO_NODE;
	return (uint32_t)stacks->nodes.count - 1;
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

static uint32_t site_child(struct stacks *stacks, uint32_t parent, uint32_t site)
{
	return site == NO_SITE ? NO_NODE
			       : routine_child(stacks, parent,
					       stacks->exporter->sites.all.items[site].routine);
}

static bool begin_tree(struct stacks *stacks)
{
	map_free(&stacks->children);
	stacks->nodes.count = 0;
	stacks->generation++;
	return vec_push(&stacks->nodes, (struct stack_node){ "all", .routine = NO_SITE });
}

static bool add_weight(struct stacks *stacks, uint32_t node, uint64_t weight)
{
	if (node == NO_NODE)
		return false;
	stacks->nodes.items[node].weight += weight;
	stacks->total += weight;
	if (likely(stacks->nodes.count < MAX_NODES) || !stacks->spill)
		return true;
	stacks->spill(stacks);
	return begin_tree(stacks);
}

/*
 * Returns the node for the outermost `count` frames of a thread. A frame's `mark` caches its node,
 * with the generation of the tree that the node belongs to.
 */
static uint32_t node_of(struct stacks *stacks, struct thread_calls *thread, size_t count)
{
	struct open_frame *frames = thread->frames.items;
	size_t known = count;
	uint32_t node;

	while (known && frames[known - 1].mark >> 32 != stacks->generation)
		known--;
	node = known ? (uint32_t)frames[known - 1].mark : thread_node(stacks, thread->comm);
	for (; known < count; known++) {
		node = site_child(stacks, node, frames[known].entry);
		frames[known].mark = (uint64_t)stacks->generation << 32 | node;
	}
	return node;
}

static bool execute(void *context, struct thread_calls *thread, uint32_t routine,
		    const struct work *work)
{
	struct stacks *stacks = context;
	const size_t count = thread->frames.count;
	const bool is_own =
		stacks->exporter->sites.all.items[vec_last(&thread->frames)->entry].routine ==
		routine;
	uint32_t node;

	if (likely(is_own && count <= (size_t)stacks->max_depth + 1))
		return add_weight(stacks, node_of(stacks, thread, count),
				  work_weight(work, stacks->weight));
	node = node_of(stacks, thread, MIN(count, stacks->max_depth));
	if (count > stacks->max_depth)
		node = named_child(stacks, node, "[deeper]");
	return add_weight(stacks, routine_child(stacks, node, routine),
			  work_weight(work, stacks->weight));
}

/* The position in the tree while a sampled call stack is read from its outermost call. */
struct descent {
	const struct bt_space *space;
	uint32_t node;
	uint32_t depth;
	uint64_t callee; /* the last call's target; 0 before the first */
};

static void descend(struct stacks *stacks, struct descent *at, uint64_t address)
{
	if (at->depth < stacks->max_depth)
		at->node = site_child(stacks, at->node,
				      site_at(&stacks->exporter->sites, at->space, address));
	else if (at->depth == stacks->max_depth)
		at->node = named_child(stacks, at->node, "[deeper]");
	at->depth++;
}

/*
 * The entry into the kernel is not a call, so the user function that entered it is known only as
 * the target of the last call.
 */
static void cross_to(struct stacks *stacks, struct descent *at, uint64_t address)
{
	if (at->callee && !(at->callee >> 63) && address >> 63)
		descend(stacks, at, at->callee);
}

/*
 * Frames are named by the source of each call, because a target may be a stub that jumped
 * elsewhere.
 */
static bool add_sample(void *context, const struct bt_batch *batch)
{
	struct stacks *stacks = context;
	struct descent at = { batch->space, .node = thread_node(stacks, batch->comm) };
	uint64_t innermost;

	for (const struct bt_item *item = batch->items; item < batch->items + batch->count;
	     item++) {
		if (item->type != BT_ITEM_RUN)
			continue;
		cross_to(stacks, &at, item->from);
		descend(stacks, &at, item->from);
		at.callee = item->to;
	}
	innermost = batch->sample->has_ip ? batch->sample->ip : at.callee;
	cross_to(stacks, &at, innermost);
	return add_weight(
		stacks,
		site_child(stacks, at.node, site_at(&stacks->exporter->sites, at.space, innermost)),
		1);
}

bool stacks_count(struct stacks *stacks)
{
	const struct call_listener listener = { .execute = execute,
						.context = stacks,
						.wants_callers = true };
	struct exporter *exporter = stacks->exporter;

	if (!check_allocation(exporter, begin_tree(stacks)))
		return false;
	return has_call_stacks(exporter->job->summary) ? export_walk(exporter, add_sample, stacks)
						       : walk_calls(exporter, &listener);
}

void stacks_free(struct stacks *stacks)
{
	vec_free(&stacks->nodes);
	map_free(&stacks->children);
}
