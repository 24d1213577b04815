/*
 * A call graph at the level of instructions, as Callgrind has it: the cost of each instruction,
 * each taken branch, and the inclusive cost of each branch that is a call. Calls are as in
 * calltree.h, and a struct bt_walk is used as described in profile.h.
 */
#ifndef BTPLUG_CALLGRAPH_H
#define BTPLUG_CALLGRAPH_H

#include <btplug/calltree.h>

#ifdef __cplusplus
extern "C" {
#endif

/* All taken branches from one instruction to one target. */
struct bt_graph_edge {
	struct bt_place to;
	enum bt_kind kind;
	bool is_call; /* the branch entered a frame, as a tail call does too */
	uint64_t count;
	struct bt_work total; /* of the calls; a recursive call's work counts at every depth */
};

struct bt_graph_insn {
	struct bt_place place;
	/*
	 * Only `insns`, `cycles` and `mispredicts`. A run's instructions share its cycles evenly.
	 */
	struct bt_work own;
	bool starts_run;
	const struct bt_graph_edge *edges; /* sorted by target */
	size_t edge_count;
};

struct bt_callgraph;

/* Returns NULL on failure. */
struct bt_callgraph *bt_callgraph_new(const struct bt_recording *recording,
				      const struct bt_walk *walk, struct bt_error *error);
void bt_callgraph_free(struct bt_callgraph *graph);

/* Returns the profile that the graph is made of, which has no durations. */
const struct bt_counts *bt_callgraph_counts(const struct bt_callgraph *graph);

/*
 * Visits each instruction that has a cost or an edge, in the order of bt_place_compare. Returns
 * false if `visit` did, or on allocation failure.
 */
bool bt_callgraph_visit(const struct bt_callgraph *graph,
			bool (*visit)(void *context, const struct bt_graph_insn *insn),
			void *context);

#ifdef __cplusplus
}
#endif

#endif
