/* Statistics for the location of a breakpoint, taken from the profile of a recording. */
#ifndef GDB_STATS_BREAKPOINT_STATS_H
#define GDB_STATS_BREAKPOINT_STATS_H

#include "gdb/stats/path_counts.h"
#include "plugin/rankings/value.h"

#include <btplug/profile.h>

struct call_site {
	struct bt_place place;
	uint64_t count;
	bool is_jump;
};

typedef VEC(struct call_site) call_site_list;

/* Caches the results for one recording. Zero-initialize it. */
struct breakpoint_stats {
	const struct bt_recording *recording;
	struct bt_profile *profile;
	VEC(struct known_sites {
		struct bt_place entry;
		call_site_list sites;
	}) sites;
	VEC(struct known_paths {
		struct bt_place place;
		uint32_t length;
		struct path_counts paths;
	}) paths;
};

/* Builds the profile, unless it is already cached. */
bool breakpoint_stats_prepare(struct breakpoint_stats *stats, const struct bt_recording *recording,
			      const struct bt_walk *walk, struct bt_error *error);
void breakpoint_stats_free(struct breakpoint_stats *stats);

/*
 * Returns the counts of the paths to a place, hashed by link-time address. The result is valid
 * until the next call, and is NULL on failure.
 */
const struct path_counts *breakpoint_stats_paths(struct breakpoint_stats *stats,
						 const struct bt_recording *recording,
						 const struct bt_walk *walk,
						 const struct bt_place *place, uint32_t length,
						 struct bt_error *error);

/*
 * `count` is for the instruction itself. The other values are for its function, its basic block, or
 * the branch that ends the block.
 */
struct location_stats {
	struct value count;
	struct value percent;
	struct value function_percent;
	struct value cycles_mean;
	struct value ipc;
	struct value taken;
	struct value mispred;
	struct value wrong_path;
	/* The branches that enter the function, through any stub or thunk. The caller frees it. */
	call_site_list sites;
};

/*
 * A value that the recording lacks is unknown. All values are unknown if the place is in no known
 * function. Returns false on failure.
 */
bool breakpoint_stats_at(struct breakpoint_stats *stats, const struct bt_walk *walk,
			 const struct bt_place *place, struct location_stats *spot,
			 struct bt_error *error);

/* Adds a line, such as "main 75%", for each of the `most` most frequent callers. */
void text_add_callers(struct text *text, const struct bt_recording *recording,
		      const struct location_stats *spot, size_t most);

#endif
