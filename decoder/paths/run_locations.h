/*
 * Works out once for each distinct run where it lies in some control-flow graphs, which edges it
 * takes, and what it does to the call stack. cfg_walk.c then needs one lookup for a run.
 */
#ifndef DECODER_PATHS_RUN_LOCATIONS_H
#define DECODER_PATHS_RUN_LOCATIONS_H

#include "decoder/paths/cfg_walk.h"

#include <support/map.h>
#include <support/util.h>

/* The part of a run that lies in one node, and the edge that follows it, or NONE. */
struct run_piece {
	uint32_t node;
	uint32_t insns;
	uint32_t edge;
};

/* What becomes of the activation after a run. */
enum run_end {
	RUN_STAYS,
	RUN_ENTERS_THUNK,
	RUN_LEAVES,      /* by a return or a tail call */
	RUN_LOSES_TRACK, /* or ends where the visitor has no use for the activation */
};

/* The effects that decoder/callstack/plain_transfers.h can apply. */
enum stack_effect {
	EFFECT_OTHER,
	EFFECT_LOCAL_JUMP,
	EFFECT_CALL,
	EFFECT_RETURN,
};

struct run_location {
	/* These six members are the key. */
	const struct bt_space *space;
	uint64_t start;
	uint64_t from;
	uint64_t to;
	uint32_t insns;
	uint8_t kind;

	uint8_t effect;     /* enum stack_effect */
	uint8_t entry_kind; /* enum entry_kind, if the run begins an activation */
	uint8_t end;        /* enum run_end */
	uint32_t graph;     /* NONE if the run is in none of the graphs */
	uint32_t first_node;
	uint32_t next_node;
	bool is_inner;        /* see struct inner_run */
	bool is_beside_loops; /* with `only_loops`: it cannot enter a loop, and lies in none */
	uint32_t leading_count;
	uint32_t first_leading; /* an index of `leading` */
	struct run_piece last;
	uint64_t count; /* how often cfg_walk.c has followed the run */
	uint64_t bias;
	uint32_t first_insn;
};

/* Zero-initialize it, and then call run_locations_init. */
struct run_locations {
	const struct cfg *graphs;
	const struct cfg_visitor *visitor;
	struct map graph_by_part;
	VEC(struct run_location) all;
	VEC(struct run_piece) leading; /* each run's pieces before its last */
	uint32_t *slots;               /* a hash table of indexes of `all`, plus 1 */
	size_t mask;
};

/* Returns false on allocation failure. The caller must free `locations` even then. */
bool run_locations_init(struct run_locations *locations, const struct cfg *graphs,
			size_t graph_count, const struct cfg_visitor *visitor);
void run_locations_free(struct run_locations *locations);

/* Returns whether the visitor may need a run that starts here. Any thread may call it. */
bool run_locations_may_need(const struct run_locations *locations, const struct bt_space *space,
			    uint64_t start);

/*
 * Gives the index in `all` of each item that is a run. Many at once are quicker, since their cache
 * misses overlap. Returns false on allocation failure.
 */
bool run_locations_find(struct run_locations *locations, const struct bt_space *space,
			const struct bt_item *items, size_t count, uint32_t *indexes);

#endif
