/*
 * The code that a trace has passed, disassembled once.
 *
 * A node is a basic block together with the start of the run that reached it.
 * A block that two runs fall into is therefore two nodes; in return, a node
 * whose branch is taken is a complete run, and decoding carries no other state.
 * Nodes are made unscanned, since a return address may never be used.
 */
#ifndef DECODER_PT_GRAPH_H
#define DECODER_PT_GRAPH_H

#include "decoder/base/arena.h"
#include "decoder/image/insn.h"

#include <support/map.h>

/* An address space and the processor's mode, in one word. */
typedef uintptr_t code_key;

static inline code_key code_key_of(const struct bt_space *space, bool is_32bit)
{
	return (uintptr_t)space | is_32bit;
}

static inline const struct bt_space *code_key_space(code_key code)
{
	return (const struct bt_space *)(code & ~(uintptr_t)1);
}

struct node {
	uint64_t start; /* of the run */
	uint64_t last;  /* the branch, or where the code fails */
	uint32_t insns; /* of the run, to `last` */
	uint8_t kind;   /* enum bt_kind; unknown if the code fails */
	uint8_t size;
	bool scanned;
	code_key code;
	struct node *taken; /* after an indirect branch, the latest target */
	struct node *after; /* a conditional's next block, a call's return site */
	uint64_t target;
	uint64_t block;
	uint32_t insns_before; /* of the run, before the block */
};

struct graph {
	struct arena arena;
	struct map heads;
	size_t count;
};

/* These give NULL if memory is short. */

/* The node of a run that starts at an address. */
struct node *graph_head(struct graph *graph, code_key code, uint64_t address);
struct node *graph_scan(struct graph *graph, struct node *node);
struct node *graph_taken(struct graph *graph, struct node *node);
struct node *graph_after(struct graph *graph, struct node *node);
void graph_free(struct graph *graph);

/* A call to the very next instruction only reads the PC, and PT keeps no return for it. */
static inline bool node_pushes(const struct node *node)
{
	return node->kind == BT_KIND_IND_CALL ||
	       (node->kind == BT_KIND_CALL && node->target != node->last + node->size);
}

static inline bool node_is_direct(const struct node *node)
{
	return node->kind == BT_KIND_JUMP || node->kind == BT_KIND_CALL;
}

#endif
