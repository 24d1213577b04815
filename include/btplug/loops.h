/*
 * The loops that ran, with their trip counts. A trip is a pass through a loop's
 * head, except a last one that only tests the condition there and leaves.
 *
 * A struct bt_walk is used as in profile.h.
 */
#ifndef BTPLUG_LOOPS_H
#define BTPLUG_LOOPS_H

#include <btplug/profile.h>

#ifdef __cplusplus
extern "C" {
#endif

struct bt_trips {
	uint64_t trips;
	uint64_t count;
};

struct bt_loop {
	struct bt_place head;
	uint32_t depth; /* 1 if it is in no other loop of its function */
	uint64_t entries;
	uint64_t iterations;
	/* With the loops inside it, and without callees. */
	uint64_t insns;
	struct bt_cost cost;

	/* Of the entries that were seen up to their exit; the fewest trips first. */
	const struct bt_trips *trips;
	size_t trips_count;
	uint64_t complete;
	double mean_trips;
	double median_trips;

	/* The branch that decides on another trip, whose line is the loop's; without one, the head.
	 */
	struct bt_place test;
};

struct bt_loops;

/* Walks the history once more, with the walk that made the profile. */
struct bt_loops *bt_loops_new(const struct bt_recording *recording, const struct bt_walk *walk,
			      const struct bt_profile *profile, struct bt_error *error);
void bt_loops_free(struct bt_loops *loops);
const struct bt_loop *bt_loops_list(const struct bt_loops *loops, size_t *count);

#ifdef __cplusplus
}
#endif

#endif
