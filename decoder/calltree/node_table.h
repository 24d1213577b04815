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
	uint32_t size;   /* of the function, from plain_size */
	union {
		uint32_t hash; /* from node_hash */
		uint32_t comm; /* in a thread's node, an index of `comms`, which serves as its hash
				*/
	};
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
/* For a call that is known not to be special, of a function whose plain_size is known. */
uint32_t node_table_add_plain(struct node_table *table, struct node_key key, uint32_t size);

/* Returns the size of the function at `start`, or 0 if the call stack must see all of its runs. */
uint32_t plain_size(const struct bt_space *space, uint64_t start,
		    const struct bt_function *function);

/*
 * The hash depends on the parent's hash and not on its id. So those of a whole subtree are known
 * before any is looked up, and the lookups can be prefetched.
 */
static inline uint32_t node_hash(uint32_t parent_hash, uint64_t from, uint64_t to)
{
	/* This is one-to-one in the parent's hash, so a deep recursion does not repeat hashes. */
	return (parent_hash << 7 | parent_hash >> 25) + (uint32_t)hash_pair(from, to);
}

/* Returns ROOT_NODE if there is no such node. */
static inline __attribute__((always_inline)) uint32_t
node_table_find(const struct node_table *table, struct node_key key, uint32_t hash)
{
	for (size_t i = hash;; i++) {
		const struct node_slot slot = table->slots[i & table->mask];
		const struct node *node = &table->nodes.items[slot.node];

		if (likely(slot.hash == hash && node->from == key.from && node->to == key.to &&
			   node->parent == key.parent && node->entered_by == key.entered_by &&
			   node->repeats_parent == key.repeats_parent))
			return slot.node;
		if (slot.node == ROOT_NODE)
			return ROOT_NODE;
	}
}

/* Finds or adds a node. */
static inline __attribute__((always_inline)) uint32_t node_table_child(struct node_table *table,
								       struct node_key key)
{
	const uint32_t id = node_table_find(
		table, key, node_hash(table->nodes.items[key.parent].hash, key.from, key.to));

	/* Passing `key` itself would keep it in memory, and reading it back stalls. */
	return likely(id != ROOT_NODE)
		       ? id
		       : node_table_add(table,
					(struct node_key){ key.from, key.to, key.parent,
							   key.entered_by, key.repeats_parent });
}

/*
 * Zeroes all counts, and drops the nodes whose `new_ids` are 0 unless they have a descendant that
 * stays. Sets `new_ids` for the nodes that stay.
 */
void node_table_keep(struct node_table *table, uint32_t *new_ids);

/* Frees what is needed only to find or add a node. */
void node_table_seal(struct node_table *table);

void node_table_free(struct node_table *table);

#endif
