/*
 * Replays the history on the loops of some control-flow graphs, and counts their entries, trips,
 * instructions and cost. An invocation's loops keep running across calls, pauses and signal
 * handlers.
 */
#ifndef DECODER_PATHS_LOOP_WALK_H
#define DECODER_PATHS_LOOP_WALK_H

#include "decoder/base/histogram.h"
#include "decoder/profile/cfg.h"

#include <btplug/loops.h>
#include <support/map.h>

/* A search for the entry into a loop that made the most trips. */
struct longest_entry {
	struct map wanted; /* by the index of a loop */
	bool is_found;
	struct bt_loop_entry entry;
};

struct loop_walk {
	const struct cfg *graphs;
	size_t graph_count;
	const size_t *first_loops; /* for each graph, the index of its first loop */
	bool has_costs;

	/* These receive the results. A loop's instructions and cost leave out its inner loops. */
	struct bt_loop *loops;
	size_t loop_count;
	histogram *trips;              /* one for each loop */
	struct longest_entry *longest; /* or NULL */
};

/* Returns false if the walk failed or was cancelled. */
bool loop_walk(const struct bt_recording *recording, const struct bt_walk *walk,
	       const struct loop_walk *request, struct bt_error *error);

#endif
