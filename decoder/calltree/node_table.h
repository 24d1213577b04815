/*
 * The nodes of a call tree while it is being built. A node is found by its parent and by the
 * run-time addresses of its call, so that a call costs one hash lookup and no symbol lookup. Each
 * thread name and address space has its own node under the root, which keeps addresses apart.
 *
 * A parent always has a lower id than its children. Zero-initialize, then call node_table_init.
 */
#ifndef DECODER_CALLTREE_NODE_TABLE_H
#define DECODER_CALLTREE_NODE_TABLE_H

#include "decoder/calltree/function_table.h"

enum {
	ROOT_NODE = 0 /* it is nobody's child, so as the result of a lookup it means failure */
};

/* What tells a node from its siblings. */
struct node_key {
	uint64_t from; /* the call site, or 0 */
	uint64_t to;
	uint32_t parent;
	uint8_t entered_by; /* enum bt_transfer */
	bool repeats_parent;
};

/* One cache line. */
struct node {
	uint64_t from;
	uint64_t to;
	uint64_t insns;
	uint64_t calls;
	const struct bt_space *space;
	uint32_t parent;
	uint32_t function;
	uint32_t offset; /* of `to` in the function */
	uint32_t size;   /* of the function */
	uint32_t comm;   /* in a thread's node, an index of `comms` */
	uint8_t entered_by;
	bool repeats_parent;
	bool is_special_call; /* a call of it needs more than a push on the call stack */
};

struct node_table {
	struct function_table functions;
	VEC(struct node) nodes;
	/* One for each node if `has_work`, for everything but instructions. */
	VEC(struct bt_work) work;
	bool has_work;
	VEC(const char *) comms;
	struct map threads; /* finds a thread's node by its name and space */
	struct node_slot {
		uint32_t hash;
		uint32_t node;
	} * slots;
	size_t mask;
};

/* These return false or ROOT_NODE on allocation failure. */
bool node_table_init(struct node_table *table, bool has_work);
uint32_t node_table_thread(struct node_table *table, const char *comm,
			   const struct bt_space *space);
uint32_t node_table_add(struct node_table *table, struct node_key key);

static inline uint32_t node_key_hash(struct node_key key)
{
	return (uint32_t)hash_pair(key.from + ((uint64_t)key.parent << 32), key.to);
}

/* Finds or adds a node. */
static inline __attribute__((always_inline)) uint32_t node_table_child(struct node_table *table,
								       struct node_key key)
{
	const uint32_t hash = node_key_hash(key);

	for (size_t i = hash;; i++) {
		const struct node_slot slot = table->slots[i & table->mask];
		const struct node *node = &table->nodes.items[slot.node];

		if (likely(slot.hash == hash && node->from == key.from && node->to == key.to &&
			   node->parent == key.parent && node->entered_by == key.entered_by &&
			   node->repeats_parent == key.repeats_parent))
			return slot.node;
		/* Passing `key` itself would keep it in memory, and reading it back stalls. */
		if (slot.node == ROOT_NODE)
			return node_table_add(table, (struct node_key){ key.from, key.to,
									key.parent, key.entered_by,
									key.repeats_parent });
	}
}

/*
 * Zeroes all counts, and drops the nodes whose `new_ids` are 0 unless they have a descendant that
 * stays. Sets `new_ids` for the nodes that stay. Returns false on allocation failure.
 */
bool node_table_keep(struct node_table *table, uint32_t *new_ids);

void node_table_free(struct node_table *table);

#endif
