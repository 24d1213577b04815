/*
 * Adds subtrees to the call tree in place of their items. A subtree that does not begin in the
 * function of the innermost frame is left out, and its items are followed. Either way, the tree and
 * the stack end up the same, down to the order of the nodes.
 */
#include "decoder/calltree/call_walker.h"

#include "decoder/callstack/frames.h"

enum {
	NODES_AHEAD = 12 /* the prefetch distance */
};

static bool fits(const struct calling_thread *thread, const struct subtree_node *first)
{
	const size_t depth = bt_callstack_size(thread->stack);

	return thread->frames.count && vec_last(&thread->frames)->start == first->to &&
	       vec_last(&thread->frames)->size == first->size && depth &&
	       depth + MAX_SUBTREE_DEPTH < MAX_FRAMES;
}

/*
 * The slot for `next` has been prefetched by now, and leads to its node. Unless this is inlined at
 * once, GCC finds that it has no effect, and drops the call.
 */
static inline __attribute__((always_inline)) void prefetch(const struct node_table *table,
							   uint32_t next, uint32_t later)
{
	const uint32_t id = table->slots[next & table->mask].node;

	__builtin_prefetch(&table->slots[later & table->mask]);
	__builtin_prefetch(&table->nodes.items[id], 1);
	if (table->has_work)
		__builtin_prefetch(&table->work.items[id], 1);
}

/* Sets `ids` to the table's node for each node. Those for 0 and THREAD_AS_PARENT are given. */
static bool add_nodes(struct node_table *table, const struct subtree_node *nodes, uint32_t count,
		      uint32_t *ids)
{
	uint32_t hashes[THREAD_AS_PARENT + 1];

	hashes[0] = table->nodes.items[ids[0]].hash;
	hashes[THREAD_AS_PARENT] = table->nodes.items[ids[THREAD_AS_PARENT]].hash;
	for (uint32_t i = 1; i < count; i++) {
		hashes[i] = node_hash(hashes[nodes[i].parent], nodes[i].from, nodes[i].to);
		if (i <= 2 * NODES_AHEAD)
			__builtin_prefetch(&table->slots[hashes[i] & table->mask]);
	}
	table->nodes.items[ids[0]].insns += nodes[0].insns;
	for (uint32_t i = 1; i < count; i++) {
		const struct subtree_node *node = &nodes[i];
		const struct node_key key = { node->from, node->to, ids[node->parent],
					      .entered_by = node->entered_by };
		uint32_t id;

		prefetch(table, hashes[MIN(i + NODES_AHEAD, count - 1)],
			 hashes[MIN(i + 2 * NODES_AHEAD, count - 1)]);
		id = node_table_find(table, key, hashes[i]);
		if (id == ROOT_NODE &&
		    (id = node_table_add_plain(table, key, node->size)) == ROOT_NODE)
			return false;
		table->nodes.items[id].insns += node->insns;
		table->nodes.items[id].calls += node->calls;
		ids[i] = id;
	}
	return true;
}

static bool open_frames(struct calling_thread *thread, const struct subtrees *subtrees,
			const struct subtree *subtree, const uint32_t *ids)
{
	struct stack_state *state = &thread->stack->state;

	for (uint32_t i = 0; i < subtree->frame_count; i++) {
		const struct subtree_frame *frame =
			&subtrees->frames.items[subtree->first_frame + i];
		const struct subtree_node *node =
			&subtrees->nodes.items[subtree->first_node + frame->node];
		const uint64_t serial = 2 * (state->items + frame->item) + 1;

		push(thread->stack, node->entered_by, node->to, node->from, frame->return_address);
		vec_last(&state->now.frames)->public.serial = serial;
		if (!vec_push(&thread->frames,
			      (struct open_frame){ serial, node->to - node->offset, node->size,
						   .node = ids[frame->node] }))
			return false;
	}
	thread->stack_size += subtree->frame_count;
	state->items += subtree->item_count;
	return !bt_callstack_failed(thread->stack);
}

static bool graft(struct call_walker *walker, struct calling_thread *thread,
		  const struct subtrees *subtrees, const struct subtree *subtree)
{
	struct node_table *table = &walker->table;
	uint32_t ids[THREAD_AS_PARENT + 1];

	ids[0] = vec_last(&thread->frames)->node;
	ids[THREAD_AS_PARENT] = thread->node;
	if (!add_nodes(table, &subtrees->nodes.items[subtree->first_node], subtree->node_count,
		       ids))
		return false;
	for (uint32_t i = 0; table->has_work && i < subtree->node_count; i++)
		bt_work_add(&table->work.items[ids[i]],
			    &subtrees->work.items[subtree->first_node + i]);
	thread->public.time = MAX(thread->public.time + subtree->nanoseconds, subtree->time);
	return open_frames(thread, subtrees, subtree, ids);
}

bool follow_grafting(struct call_walker *walker, const struct bt_batch *batch, size_t batch_first,
		     const struct subtrees *subtrees, const struct prepared_slice *slice)
{
	struct calling_thread *thread = per_thread_at(&walker->threads, batch->thread);
	struct bt_batch rest = *batch;

	for (size_t i = slice->first_subtree; i < slice->past_subtree; i++) {
		const struct subtree *subtree = &subtrees->all.items[i];

		rest.count =
			(size_t)(&batch->items[subtree->first_item - batch_first] - rest.items);
		if (!follow_batch(walker, &rest))
			return false;
		rest.items += rest.count;
		if (!fits(thread, &subtrees->nodes.items[subtree->first_node]))
			continue;
		if (!graft(walker, thread, subtrees, subtree))
			return false;
		rest.items += subtree->item_count;
	}
	rest.count = (size_t)(batch->items + batch->count - rest.items);
	return follow_batch(walker, &rest);
}
