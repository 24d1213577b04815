/* Builds a tree of the call stacks in the selected history, with the weight of each stack. */
#ifndef PLUGIN_EXPORT_STACKS_H
#define PLUGIN_EXPORT_STACKS_H

#include "plugin/calls/function_totals.h"
#include "plugin/export/export.h"

/* Node 0 is the root, and its children are the threads' names. A parent precedes its children. */
struct stack_node {
	const char *name;
	uint64_t name_hash;
	uint64_t weight; /* without its children */
	uint32_t parent;
	uint32_t routine; /* NO_SITE if the node is not a function */
};

struct stack_position {
	uint32_t node;  /* for the frames up to `max_depth`, and one for all that are deeper */
	uint32_t depth; /* the number of frames */
};

struct stacks {
	/* The caller sets these six, and zeroes the rest. */
	struct exporter *exporter;
	enum weight weight; /* ignored for sampled call stacks, which weigh 1 each */
	/* Frames from this depth on, except the innermost, are merged into one. */
	uint32_t max_depth;
	/*
	 * Called when the tree has grown large, after which the tree is emptied. If this is
	 * NULL, a new stack is counted for its longest prefix that is in the tree.
	 */
	void (*spill)(struct stacks *stacks);
	bool hides_stubs; /* a PLT stub or a thunk is no frame, and its weight is its caller's */
	struct function_totals *totals; /* if not NULL, is set from the same call tree */

	VEC(struct stack_node) nodes;
	uint64_t total;
	bool was_full;

	/* Finds a node by its parent and name, in a sixth of the memory of a `struct map`. */
	uint32_t *children;
	size_t mask;
	/* Where each node of the call tree's current part lies in this tree. */
	VEC(struct stack_position) positions;
	VEC(uint32_t) routines; /* for each function of the call tree */
};

bool stacks_count(struct stacks *stacks);
void stacks_free(struct stacks *stacks);

#endif
