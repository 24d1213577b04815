/* The call stacks of the selected history as a tree, with the weight of what ran in each. */
#ifndef PLUGIN_EXPORT_STACKS_H
#define PLUGIN_EXPORT_STACKS_H

#include "plugin/export/export.h"

/* Node 0 is the root, and its children are the threads' names. A parent precedes its children. */
struct stack_node {
	const char *name;
	uint64_t weight; /* without its children */
	uint32_t parent;
	uint32_t routine; /* NO_SITE if it is no code */
};

struct stacks {
	/* For the caller to set; the rest begins as zeroes. */
	struct exporter *exporter;
	enum weight weight; /* of call-stack samples, each weighs 1 */
	uint32_t max_depth; /* the frames between this and the innermost become one */
	/*
	 * Takes a tree that has grown too large, after which it begins anew. If this is NULL,
	 * further stacks count for the deepest node that they already have.
	 */
	void (*spill)(struct stacks *stacks);

	VEC(struct stack_node) nodes;
	uint64_t total;
	bool was_full;

	struct map children;
	uint32_t generation;
};

bool stacks_count(struct stacks *stacks);
void stacks_free(struct stacks *stacks);

#endif
