/*
 * The loops that ran, with their trip counts. A trip is a pass through a loop's head. A last pass
 * that only tests the condition at the head and then leaves is not a trip. In a threaded
 * interpreter, whose handlers jump to each other, a trip is one such jump.
 *
 * A struct bt_walk is used as described in profile.h.
 */
#ifndef BTPLUG_LOOPS_H
#define BTPLUG_LOOPS_H

#include <btplug/profile.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One bin of a histogram: `count` entries into a loop made `trips` trips. */
struct bt_trips {
	uint64_t trips;
	uint64_t count;
};

struct bt_loop {
	struct bt_place head;
	uint32_t depth; /* 1 for an outermost loop of its function */
	uint64_t entries;
	uint64_t iterations;
	/* These two include inner loops, but not callees. */
	uint64_t insns;
	struct bt_cost cost;

	/*
	 * These describe the `complete` entries whose exit is in the history. The histogram is
	 * sorted by ascending trip count.
	 */
	const struct bt_trips *trips;
	size_t trips_count;
	uint64_t complete;
	double mean_trips;
	double median_trips;

	/*
	 * The branch that decides whether to make another trip, or the head if there is no such
	 * branch. Its source line is shown as the loop's line.
	 */
	struct bt_place test;
	/*
	 * The function of the loop, also when the head lies in a part that was split off from it.
	 */
	struct bt_function function;
};

struct bt_loops;

/*
 * Walks the history again. `walk` must be the one that made the profile. Returns NULL on failure.
 */
struct bt_loops *bt_loops_new(const struct bt_recording *recording, const struct bt_walk *walk,
			      const struct bt_profile *profile, struct bt_error *error);
/*
 * Like bt_loops_new, in less memory. It may empty the profile's lists of blocks, branches and spots
 * before the walk, so that only the profile's totals are left.
 */
struct bt_loops *bt_loops_new_emptying(const struct bt_recording *recording,
				       const struct bt_walk *walk, struct bt_profile *profile,
				       struct bt_error *error);
void bt_loops_free(struct bt_loops *loops);
const struct bt_loop *bt_loops_list(const struct bt_loops *loops, size_t *count);

/* One entry into a loop. */
struct bt_loop_entry {
	struct bt_place head;
	uint64_t trips;
	uint32_t thread;  /* a bt_thread.index */
	uint64_t item;    /* as in struct bt_position: the entry is in this item, or follows it */
	uint64_t address; /* the run-time address of the head */
};

/*
 * Finds the entry that made the most trips, among those whose exit is in the history. The entry of
 * a function stands for all of its loops, and another place for the innermost loop around it. Walks
 * the history twice. Fails if there is no such entry.
 */
bool bt_loop_find_longest(const struct bt_recording *recording, const struct bt_walk *walk,
			  const struct bt_places *places, struct bt_loop_entry *longest,
			  struct bt_error *error);

#ifdef __cplusplus
}
#endif

#endif
