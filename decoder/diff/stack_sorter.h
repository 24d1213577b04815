/*
 * Adds up the call stacks of two runs in bounded memory, by an external merge sort. The stacks
 * arrive in parts. Each part is stored in preorder, with siblings in the order of their functions'
 * numbers, and the parts are merged as they are read back. They take about eight bytes a stack, and
 * move to a temporary file when they have outgrown `memory_limit`.
 */
#ifndef DECODER_DIFF_STACK_SORTER_H
#define DECODER_DIFF_STACK_SORTER_H

#include "decoder/base/file.h"
#include "decoder/base/heap.h"

#include <btplug/diff.h>
#include <support/map.h>

/* A stack of the current part. Node 0 is the empty stack, so as a link 0 means none. */
struct part_node {
	uint32_t function; /* the innermost */
	uint32_t parent;
	uint32_t first_child;
	uint32_t next_sibling;
	struct bt_stack_cost own;
};

/* Zero-initialize it, and set `memory_limit`. */
struct stack_sorter {
	size_t memory_limit; /* in bytes */

	VEC(struct part_node) nodes;
	struct map children; /* from a parent and a function to a node's index */

	VEC(struct stored_part {
		enum bt_side side;
		uint64_t size;
		struct reader reader; /* once the sorter is finished */
	}) parts;
	VEC(uint8_t) bytes; /* the end of the stored parts, which is not yet in the file */
	bool has_file;
	int fd;
	struct mapped_file file;
	heap_t heads;        /* the next stack of each part that has one */
	VEC(uint32_t) taken; /* the parts that had the stack that was read last */
};

/* Starts a part, which then has only node 0. Returns false on allocation failure. */
bool stack_sorter_begin_part(struct stack_sorter *sorter);

/* Finds or adds a node of the current part. Returns 0 on allocation failure. */
uint32_t stack_sorter_child(struct stack_sorter *sorter, uint32_t parent, uint32_t function);

/* Stores the current part, whose costs are those of `side`. */
bool stack_sorter_end_part(struct stack_sorter *sorter, enum bt_side side, struct bt_error *error);

/* Call this once, after the last part. */
bool stack_sorter_finish(struct stack_sorter *sorter, struct bt_error *error);

struct sorted_stack {
	uint32_t depth; /* the number of its callers */
	uint32_t function;
	enum bt_side first_side; /* of the first part that has the stack */
	struct bt_stack_cost own[BT_SIDE_COUNT];
};

/* Gives each different stack once, in preorder. Returns false after the last. */
bool stack_sorter_next(struct stack_sorter *sorter, struct sorted_stack *stack);
void stack_sorter_free(struct stack_sorter *sorter);

#endif
