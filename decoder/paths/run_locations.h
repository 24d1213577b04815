/* Works out where a run lies in some control-flow graphs, and which edges it takes. */
#ifndef DECODER_PATHS_RUN_LOCATIONS_H
#define DECODER_PATHS_RUN_LOCATIONS_H

#include "decoder/paths/run_table.h"
#include "decoder/profile/cfg.h"

/* The part of a run that lies in one node, and the edge that follows it, or NONE. */
struct run_piece {
	uint32_t node;
	uint32_t insns;
	uint32_t edge;
};

enum entry_kind {
	ENTERED_AT_FUNCTION,
	ENTERED_AT_NODE, /* at the start of any other node */
	ENTERED_INSIDE_NODE,
};

/* What becomes of the function's invocation after a run. */
enum run_end {
	RUN_STAYS,
	RUN_ENTERS_THUNK,
	RUN_LEAVES, /* by a return or a tail call */
	RUN_LOSES_TRACK,
};

struct run_location {
	uint32_t graph; /* NONE if the run is in none of the graphs; the rest is then not valid */
	uint32_t first_insn;
	uint32_t first_node;
	uint32_t next_node;
	uint32_t first_piece; /* an index of run_locator.pieces */
	uint32_t piece_count; /* at least 1 */
	uint8_t entry_kind;   /* enum entry_kind, if the run is the first seen of an invocation */
	uint8_t end;          /* enum run_end */
	uint64_t bias;        /* run-time address minus link-time address */
};

/* Zero-initialize it, and then call run_locator_init. */
struct run_locator {
	const struct cfg *graphs;
	struct map graph_by_part;
	VEC(struct run_piece) pieces; /* of the runs so far; the caller may empty it */
};

/* Returns false on allocation failure. The caller must free the locator even then. */
bool run_locator_init(struct run_locator *locator, const struct cfg *graphs, size_t graph_count);
void run_locator_free(struct run_locator *locator);

/*
 * Returns the graph that contains an address, or NULL, and gives the index of the instruction
 * there, or NONE. Any thread may call it.
 */
const struct cfg *run_locator_find(const struct run_locator *locator, const struct bt_space *space,
				   uint64_t address, uint32_t *insn);

/* Returns false on allocation failure. */
bool run_locate(struct run_locator *locator, const struct bt_space *space,
		const struct bt_item *run, struct run_location *location);

#endif
