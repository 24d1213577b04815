/*
 * Follows a live history for each address that has an annotated breakpoint. An update
 * reads only what is new since the last, so a hit costs what the program did in between.
 */
#ifndef GDB_STATS_HIT_TRACKER_H
#define GDB_STATS_HIT_TRACKER_H

#include "gdb/stats/path_counts.h"

#include <btplug/history.h>
#include <btplug/place.h>
#include <support/recent_branches.h>
#include <support/vec.h>

struct hit_cost {
	uint64_t insns;
	uint64_t cycles;
};

struct taken_branch {
	uint64_t from;
	uint64_t to;
	enum bt_kind kind;
};

/* One thread, as a watch has seen it. */
struct thread_hits {
	int32_t tid;
	struct recent_branches recent; /* its entries are struct taken_branch */
	struct hit_cost since;         /* the last hit, without `open` */
	struct hit_cost last;          /* from the hit before that one */
	bool has_hit;
	bool has_gap;     /* since then */
	bool holds_place; /* its space does, and not another library at that address */

	/* The last run may yet grow, so it is read again next time. */
	bool has_open;
	struct bt_item open;
	const struct bt_space *space; /* of the recording that the update read */

	/* What has been read ends with this many items of this time. */
	uint64_t time;
	uint64_t items;
	uint64_t passed; /* of those, in this update */
	bool is_seen;    /* likewise */
};

struct hit_tracker {
	struct bt_place place; /* its space is not kept */
	uint32_t length;       /* of a way */
	uint64_t size; /* of the history at the last update, for the owner; 0 before the first */
	struct path_counts paths; /* without an arrival that is just being made */
	VEC(struct thread_hits) threads;
};

/* All zeroes is none. */
struct hit_trackers {
	VEC(struct hit_tracker) all;
};

/* Valid until the next call. NULL if memory is short. */
struct hit_tracker *hit_trackers_get(struct hit_trackers *hit_trackers,
				     const struct bt_place *place, uint32_t length);

/* The newest watch of an address, in whichever library; or NULL. */
struct hit_tracker *hit_trackers_newest(const struct hit_trackers *hit_trackers, uint64_t address,
					uint32_t length);
void hit_trackers_free(struct hit_trackers *hit_trackers);

/* Up to which every thread has been read; 0 before the first update. */
uint64_t hit_tracker_time(const struct hit_tracker *tracker);

/* The recording is to begin before the end of the last, if it can. `walk` gives progress. */
bool hit_tracker_update(struct hit_tracker *tracker, const struct bt_recording *recording,
			const struct bt_walk *walk, struct bt_error *error);

/* NULL unless the last update found that thread about to execute the address. */
struct thread_hits *hit_tracker_arriving(const struct hit_tracker *tracker, int32_t tid);

/* The branches of the way that a thread is on. */
uint32_t hit_tracker_path_length(const struct hit_tracker *tracker,
				 const struct thread_hits *thread);
const struct taken_branch *hit_tracker_path_branch(const struct hit_tracker *tracker,
						   const struct thread_hits *thread,
						   uint32_t index);
uint64_t hit_tracker_path(const struct hit_tracker *tracker, const struct thread_hits *thread);

/* Returns what the thread has done since its last hit, and counts from here on. */
struct hit_cost thread_hits_take_cost(struct thread_hits *thread);

#endif
