/*
 * Replays the history on the control-flow graphs of some functions, and reports each node and edge
 * to a visitor. The paths view is built on it.
 *
 * An activation is one invocation of a function. It lasts across calls, pauses and signal handlers,
 * and the depth of the call stack tells recursive activations apart. This walker follows execution
 * inside functions, so it needs every run of them. decoder/calltree/ follows only the calls.
 */
#ifndef DECODER_PATHS_CFG_WALK_H
#define DECODER_PATHS_CFG_WALK_H

#include "decoder/paths/run_locations.h"
#include "decoder/profile/profile_walk.h"

enum {
	ITEMS_AHEAD = 32 /* the prefetch distance; another core wrote the items */
};

struct activation {
	const struct cfg *graph;
	uint32_t graph_index;
	uint32_t node;
	const struct bt_thread *thread;
	uint64_t bias; /* run-time address minus link-time address */
	/*
	 * The index and time of the item that contains the latest instruction. See `needs_ordinals`
	 * below.
	 */
	uint64_t ordinal;
	uint64_t time;
	int64_t depth;
	void *state; /* the visitor's data, whose address may change after a callback returns */
	size_t state_offset;
	uint64_t insns;   /* the thread's instructions so far; valid like `ordinal` */
	bool is_in_thunk; /* it has jumped to a retpoline, whose target is still to come */
};

/* The part of a run that lies in one node. */
struct block_part {
	const struct bt_item *run;
	uint32_t before; /* the run's instructions before this part */
	uint32_t insns;
};

/* A run that ends in a jump inside its function, and so cannot change the call stack. */
struct inner_run {
	const struct bt_space *space;
	const struct bt_item *run;
	uint32_t first_insn; /* an index into the graph's instructions */
	uint32_t edge;
};

/* A callback that returns false ends the walk, which then reports an allocation failure. */
struct cfg_visitor {
	/* Returns the size of an activation's state in 64-bit words. The state starts as zeroes. */
	size_t (*state_size)(const struct cfg *graph);
	/*
	 * An activation is seen for the first time: at the function's entry, or elsewhere after a
	 * gap or a return.
	 */
	bool (*begin)(void *context, struct activation *activation, enum entry_kind entry_kind);
	void (*execute)(void *context, struct activation *activation,
			const struct block_part *part);
	/*
	 * An edge is taken, and `node` is still its source. `in_run` is true if execution fell
	 * through without a taken branch.
	 */
	bool (*cross)(void *context, struct activation *activation, uint32_t edge, bool in_run);
	/*
	 * The activation returns or makes a tail call. If `seen` is false, the history lost track
	 * of the activation instead.
	 */
	bool (*end)(void *context, struct activation *activation, bool seen);
	void *context;
	/* If false, the walk may skip items, and an activation's `ordinal` is not valid. */
	bool needs_ordinals;

	/*
	 * An optional fast path; set both callbacks or neither. `cache_transition` sees each inner
	 * run before it is followed. `take_cached` consumes as many of the next items as it has
	 * cached transitions for, and returns their number.
	 */
	void (*cache_transition)(void *context, const struct activation *activation,
				 const struct inner_run *inner);
	size_t (*take_cached)(void *context, struct activation *activation,
			      const struct bt_space *space, const struct bt_item *items,
			      size_t count);
};

/* Returns false if the walk failed or was cancelled, or if a callback returned false. */
bool cfg_walk(const struct bt_recording *recording, const struct bt_walk *walk,
	      const struct cfg *graphs, size_t graph_count, const struct cfg_visitor *visitor,
	      struct bt_error *error);

#endif
