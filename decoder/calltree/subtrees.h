/*
 * A subtree is the call tree of consecutive runs that need to know nothing of the stack below their
 * first function: plain calls and tail calls, their returns, and jumps within a function. A
 * decoding thread builds it, and graft.c adds it under the frame that turns out to be open.
 */
#ifndef DECODER_CALLTREE_SUBTREES_H
#define DECODER_CALLTREE_SUBTREES_H

#include <btplug/calltree.h>
#include <support/vec.h>

enum {
	MIN_SUBTREE_ITEMS = 8, /* fewer are followed as quickly as they are grafted */
	MAX_SUBTREE_NODES = 1 << 13,
	MAX_SUBTREE_DEPTH = 1 << 10,
	THREAD_AS_PARENT = MAX_SUBTREE_NODES, /* in subtree_node.parent: the node of the thread */
};

/* A subtree's nodes are numbered in order of first entry. Node 0 is the frame that it begins in. */
struct subtree_node {
	uint64_t from;
	uint64_t to;
	uint64_t insns;
	uint32_t calls;
	uint32_t offset; /* of `to` in the function */
	uint32_t size;   /* as in struct node */
	uint16_t parent;
	uint8_t entered_by; /* BT_TRANSFER_CALL or BT_TRANSFER_TAIL_CALL */
};

/* A call that is still open at the end of a subtree. */
struct subtree_frame {
	uint64_t return_address;
	uint32_t node;
	uint32_t item; /* the run that made the call, counted from the subtree's first */
};

struct subtree {
	/* Ranges of the segment's items, and of the arrays in struct subtrees. */
	uint32_t first_item;
	uint32_t item_count;
	uint32_t first_node;
	uint32_t node_count;
	uint32_t first_frame;
	uint32_t frame_count;
	/* These two are set only with work. */
	uint64_t nanoseconds;
	uint64_t time; /* bt_calling_thread.time at the end, had it been 0 at the start */
};

/* The subtrees of one segment. Zero-initialize to get none. */
struct subtrees {
	VEC(struct subtree) all;
	VEC(struct subtree_node) nodes;
	VEC(struct bt_work) work; /* one for each node if the builder has work */
	VEC(struct subtree_frame) frames;
};

/* Has the tables of one decoding thread. */
struct subtree_builder;

/*
 * Without `has_work`, only instructions are counted. With `flattens`, a node that is not open at
 * the end becomes a child of the thread, and its work with that of its callees also counts as its
 * former parent's own. Returns NULL on allocation failure.
 */
struct subtree_builder *subtree_builder_new(bool has_work, bool flattens);
void subtree_builder_free(struct subtree_builder *builder);

/*
 * Appends subtrees for as many as possible of the items from `first` up to `end`, which belong to
 * one thread. Returns false on allocation failure.
 */
bool subtrees_build(struct subtrees *subtrees, struct subtree_builder *builder,
		    const struct bt_space *space, const struct bt_item *items, size_t first,
		    size_t end);

/* Keeps the memory for reuse. */
void subtrees_clear(struct subtrees *subtrees);
void subtrees_free(struct subtrees *subtrees);

#endif
