/*
 * The control-flow graph of a function, including the parts split off from it. Most edges come from
 * the code. A profile supplies the targets of indirect jumps, and shows which calls return.
 * Addresses are link-time addresses. Instructions, nodes, edges and loops refer to each other by
 * index, and NONE means that there is none.
 */
#ifndef DECODER_PROFILE_CFG_H
#define DECODER_PROFILE_CFG_H

#include <btplug/paths.h>
#include <support/vec.h>

#define NONE UINT32_MAX

struct insn_cache;

struct cfg_insn {
	uint64_t address;
	uint64_t target; /* of a direct branch */
	uint32_t node;
	uint8_t size;
	/*
	 * An enum bt_kind: what the instruction does to the flow. That differs from `written_kind`
	 * in a retpoline, in a jump to a thunk and in OCaml's raise.
	 */
	uint8_t kind;
	uint8_t written_kind;
	bool is_target : 1; /* a jump in this function leads here */
	bool is_indirect_target : 1;
	bool starts_part : 1;
	bool never_falls_through : 1; /* whatever its kind */
};

/* A basic block. A call does not end a block. */
struct cfg_node {
	uint32_t first; /* the index of its first instruction */
	uint32_t count;
	uint32_t first_edge;
	uint32_t edge_count;
	uint32_t loop;         /* the innermost loop that contains it */
	uint32_t fall_through; /* the edge into the next node, or NONE */
	bool dispatches;       /* it ends in one of the indirect jumps of a dispatch loop */
	bool restarts;         /* it jumps to the entry after Go's morestack, which is no loop */
	bool follows_loop;     /* it is in no loop, and an edge from a loop leads to it */
};

struct cfg_loop {
	uint32_t head;
	uint32_t parent;
	uint32_t test;    /* the node that decides on another trip, or NONE */
	uint32_t depth;   /* 0 without a parent */
	bool tests_first; /* the head can exit before the body has run */
	bool dispatches;  /* a trip is one indirect jump of an interpreter; see dispatch.h */
};

struct cfg {
	struct bt_function function;
	VEC(struct cfg_insn) insns; /* the function, then its parts by address */
	size_t hot_count;           /* how many precede the parts */
	VEC(struct cfg_node) nodes;
	VEC(struct bt_edge) edges;  /* sorted by source, then by target */
	VEC(struct cfg_loop) loops; /* inner loops come before outer ones */
	uint32_t max_loop_depth;    /* the deepest nesting of loops */
	uint32_t max_copies; /* set by copy_paths.c: the most inlined copies that share a node */
};

/* Returns false on allocation failure. The caller must free the graph even then. */
bool cfg_build(struct cfg *graph, const struct bt_function *function,
	       const struct bt_counts *counts);
/* Like cfg_build, but faster when many graphs are built with one cache. */
bool cfg_build_cached(struct cfg *graph, const struct bt_function *function,
		      const struct bt_counts *counts, struct insn_cache *insn_cache);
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

static inline bool cfg_edge_dispatches(const struct cfg *graph, const struct bt_edge *edge)
{
	return graph->nodes.items[edge->from].dispatches &&
	       graph->insns.items[graph->nodes.items[edge->to].first].is_indirect_target;
}

/* Returns true for a jump to a retpoline that is out of line, which then jumps for the function. */
static inline bool cfg_jumps_through_thunk(const struct cfg_insn *insn)
{
	return insn->kind == BT_KIND_IND_JUMP && insn->written_kind == BT_KIND_JUMP;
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
