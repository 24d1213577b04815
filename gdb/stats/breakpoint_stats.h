/* What a recording's profile says about the place of a breakpoint. */
#ifndef GDB_STATS_BREAKPOINT_STATS_H
#define GDB_STATS_BREAKPOINT_STATS_H

#include "gdb/stats/path_counts.h"
#include "plugin/rankings/value.h"

#include <btplug/profile.h>

/* What has been worked out for one recording. All zeroes is nothing. */
struct breakpoint_stats {
	struct bt_profile *profile;
	VEC(struct known_paths {
		struct bt_place place;
		uint32_t length;
		struct path_counts paths;
	}) paths;
};

/* Makes the profile, unless that is done. */
bool breakpoint_stats_prepare(struct breakpoint_stats *stats, const struct bt_recording *recording,
			      const struct bt_walk *walk, struct bt_error *error);
void breakpoint_stats_free(struct breakpoint_stats *stats);

/* The ways are of link-time addresses. Valid until the next call; NULL on failure. */
const struct path_counts *breakpoint_stats_paths(struct breakpoint_stats *stats,
						 const struct bt_recording *recording,
						 const struct bt_walk *walk,
						 const struct bt_place *place, uint32_t length,
						 struct bt_error *error);

struct call_site {
	struct bt_place place;
	uint64_t count;
	bool is_jump;
};

/* All but the count are of the basic block that holds the place, or of the branch that ends it. */
struct location_stats {
	struct value count;
	struct value percent;
	struct value function_percent;
	struct value cycles_mean;
	struct value ipc;
	struct value taken;
	struct value mispred;
	struct value wrong_path;
	VEC(struct call_site) sites; /* that enter the function, behind any PLT stub; to be freed */
};

/* Figures that the recording lacks are unknown; all are, if it knows no function there. */
bool breakpoint_stats_at(const struct breakpoint_stats *stats, const struct bt_summary *summary,
			 const struct bt_place *place, struct location_stats *spot,
			 struct bt_error *error);

/* Adds the functions with the most calls and their shares, a line each: "main 75%". */
void text_add_callers(struct text *text, const struct location_stats *spot, size_t most);

#endif
