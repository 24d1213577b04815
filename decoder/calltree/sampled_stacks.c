/* Adds the samples of perf record --call-graph lbr to a call tree. Each is a whole call stack. */
#include "decoder/calltree/call_walker.h"

/* The position in the tree while a sample is read from its outermost call. */
struct descent {
	struct node_table *table;
	uint32_t node;      /* ROOT_NODE after an allocation failure */
	uint64_t call_site; /* of the last call; 0 before the first */
	uint64_t callee;    /* likewise, its target */
};

/* A frame is named by an address inside it, because a call's target may be a stub. */
static void descend(struct descent *at, uint64_t address)
{
	struct function_offset found;

	if (at->node == ROOT_NODE)
		return;
	found = function_table_find(&at->table->functions, at->table->nodes.items[at->node].space,
				    address);
	at->node = node_table_child(at->table,
				    (struct node_key){ at->call_site, address - found.offset,
						       at->node, .entered_by = BT_TRANSFER_CALL });
	at->call_site = 0;
}

/*
 * The entry into the kernel is not a call, so the user function that entered it is known only as
 * the target of the last call.
 */
static void descend_to(struct descent *at, uint64_t address)
{
	if (at->callee && !(at->callee >> 63) && address >> 63)
		descend(at, at->callee);
	descend(at, address);
}

bool add_sampled_stack(struct node_table *table, const struct bt_batch *batch)
{
	struct descent at = { table, .node = node_table_thread(table, batch->comm, batch->space) };

	for (const struct bt_item *item = batch->items; item < batch->items + batch->count;
	     item++) {
		const bool is_outside = item > batch->items && item[-1].type == BT_ITEM_PAUSE &&
					bt_item_has(&item[-1], BT_SELECTION_EDGE);

		if (item->type != BT_ITEM_RUN)
			continue;
		if (!is_outside)
			descend_to(&at, item->from);
		at.call_site = item->from;
		at.callee = item->to;
	}
	descend_to(&at, batch->sample->has_ip ? batch->sample->ip : at.callee);
	table->work.items[at.node].samples++;
	return at.node != ROOT_NODE;
}
