/*
 * The control-flow graph of a function, including its cold part. Most edges come from the code. A
 * profile supplies the targets of indirect jumps, and shows which calls return. Addresses are
 * link-time addresses. Instructions, nodes, edges and loops refer to each other by index, and NONE
 * means that there is none.
 */
#ifndef DECODER_PROFILE_CFG_H
#define DECODER_PROFILE_CFG_H

#include <btplug/paths.h>
#include <support/vec.h>

#define NONE UINT32_MAX

struct cfg_insn {
	uint64_t address;
	uint64_t target; /* of a direct branch */
	uint32_t node;
	uint8_t size;
	uint8_t kind;   /* enum bt_kind */
	bool is_target; /* a jump in this function leads here */
};

/* A basic block. A call does not end a block. */
struct cfg_node {
	uint32_t first; /* the index of its first instruction */
	uint32_t count;
	uint32_t first_edge;
	uint32_t edge_count;
	uint32_t loop;         /* the innermost loop that contains it */
	uint32_t fall_through; /* the edge into the next node, or NONE */
};

struct cfg_loop {
	uint32_t head;
	uint32_t parent;
	uint32_t test;    /* the node that decides on another trip, or NONE */
	uint32_t depth;   /* 0 without a parent */
	bool tests_first; /* the head can exit before the body has run */
};

struct cfg {
	struct bt_function function;
	VEC(struct cfg_insn) insns; /* the hot part, then the cold */
	size_t hot_count;
	VEC(struct cfg_node) nodes;
	VEC(struct bt_edge) edges;  /* sorted by source, then by target */
	VEC(struct cfg_loop) loops; /* inner loops come before outer ones */
	uint32_t max_loop_depth;    /* the deepest nesting of loops */
	uint32_t max_copies; /* set by copy_paths.c: the most inlined copies that share a node */
};

/* Returns false on allocation failure. The caller must free the graph even then. */
bool cfg_build(struct cfg *graph, const struct bt_function *function,
	       const struct bt_counts *counts);
void cfg_free(struct cfg *graph);

/* Returns the index of the instruction that covers an address, or NONE. */
uint32_t cfg_insn_at(const struct cfg *graph, uint64_t address);
/* Returns the index of the edge between two nodes, or NONE. */
uint32_t cfg_edge(const struct cfg *graph, uint32_t from, uint32_t to);

static inline const struct cfg_insn *cfg_last_insn(const struct cfg *graph, uint32_t node)
{
	return &graph->insns
			.items[graph->nodes.items[node].first + graph->nodes.items[node].count - 1];
}

static inline bool is_jump(enum bt_kind kind)
{
	return kind == BT_KIND_COND || kind == BT_KIND_JUMP || kind == BT_KIND_IND_JUMP;
}

static inline bool is_call(enum bt_kind kind)
{
	return kind == BT_KIND_CALL || kind == BT_KIND_IND_CALL;
}

#endif
