/*
 * Expands each part of a call tree so that inlined calls are nodes too. A call moves under the
 * inlined functions around its call site, and a node's own work is divided by where its
 * instructions are. All copies of a function of the source become one function.
 */
#ifndef DECODER_CALLTREE_INLINE_TREE_H
#define DECODER_CALLTREE_INLINE_TREE_H

#include "decoder/callstack/inlined_blocks.h"

#include <btplug/calltree.h>
#include <support/map.h>
#include <support/vec.h>

/* Zero-initialize before the first use. */
struct inline_tree {
	struct bt_calltree_counts counts;
	VEC(struct bt_call_node) nodes; /* in preorder */
	VEC(struct bt_call_function) functions;
	struct map function_numbers;
	VEC(uint32_t) plain_functions; /* the index here of each function of the plain tree */
	VEC(struct node_run) runs;     /* of the part that is being built */
	struct map run_numbers;
	struct inlined_blocks blocks;
};

/* A bt_calltree_options.visit_run, whose context is the struct inline_tree. */
bool inline_tree_add_run(void *context, uint32_t node_id, const struct bt_space *space,
			 const struct bt_item *run);

/* Returns whether the current part should end, to bound the memory. */
bool inline_tree_is_full(const struct inline_tree *tree);

/* Expands the current part of a plain tree. Returns false on allocation failure. */
bool inline_tree_expand(struct inline_tree *tree, const struct bt_calltree *plain);

void inline_tree_free(struct inline_tree *tree);

#endif
