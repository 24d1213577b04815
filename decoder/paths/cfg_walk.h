/*
 * Follows each activation of some functions through their graphs, over calls,
 * pauses and signal handlers. The call stack tells activations apart.
 */
#ifndef DECODER_PATHS_CFG_WALK_H
#define DECODER_PATHS_CFG_WALK_H

#include "decoder/profile/cfg.h"
#include "decoder/profile/profile_walk.h"

struct activation {
	const struct cfg *graph;
	uint32_t graph_index;
	uint32_t node;
	const struct bt_thread *thread;
	uint64_t bias; /* from a link-time address to a run-time one */
	/* Of the item that had its latest instruction. See follower.needs_ordinals. */
	uint64_t ordinal;
	uint64_t time;
	int64_t depth;
	void *state; /* the follower's; it may move between calls */
	size_t state_offset;
};

/* The part of a run that lies in one node. */
struct block_part {
	const struct bt_item *run;
	uint32_t before; /* instructions of the run */
	uint32_t insns;
};

enum entry_kind {
	ENTERED_AT_FUNCTION,
	ENTERED_AT_NODE, /* at the start of another */
	ENTERED_INSIDE_NODE,
};

/* A run that stays in its activation, whatever the call stack is, and ends by an edge. */
struct inner_run {
	const struct bt_space *space;
	const struct bt_item *run;
	uint32_t first_insn; /* of the graph's */
	uint32_t edge;
};

/* Those that return false end the pass, as if memory were short. */
struct cfg_visitor {
	/* In words, which begin as zeroes. */
	size_t (*state_size)(const struct cfg *graph);
	/* It is first seen: at its entry, or somewhere after a gap or a return. */
	bool (*begin)(void *context, struct activation *activation, enum entry_kind entry_kind);
	void (*execute)(void *context, struct activation *activation,
			const struct block_part *piece);
	/* Called while `node` is still the edge's source. `in_run` if no branch was taken. */
	bool (*cross)(void *context, struct activation *activation, uint32_t edge, bool in_run);
	/* It returns or makes a tail call; or, if not `seen`, history loses it. */
	bool (*end)(void *context, struct activation *activation, bool seen);
	void *context;
	bool needs_ordinals; /* else an activation's is not to be relied on */

	/*
	 * A follower may have both of these. `foresee` is shown an inner run before it is followed.
	 * `take_cached` takes as many items as it has foreseen in their state, and returns how
	 * many.
	 */
	void (*cache_transition)(void *context, const struct activation *activation,
				 const struct inner_run *inner);
	size_t (*take_cached)(void *context, struct activation *activation,
			      const struct bt_space *space, const struct bt_item *items,
			      size_t count);
};

bool cfg_walk(const struct bt_recording *recording, const struct bt_walk *walk,
	      const struct cfg *graphs, size_t graph_count, const struct cfg_visitor *visitor,
	      struct bt_error *error);

#endif
