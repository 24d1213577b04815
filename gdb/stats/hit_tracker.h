/*
 * Follows the history of a running program for each address that has an annotated breakpoint. A
 * tracker knows the recent branches of each thread, the work since its last hit, and how often each
 * path led to the address. An update reads only the history that is new, so the cost of a hit is
 * proportional to what the program did since the previous one.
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

/* What a tracker knows about one thread. */
struct thread_hits {
	int32_t tid;
	struct recent_branches recent; /* its entries are struct taken_branch */
	struct hit_cost since;         /* since the last hit, not counting `open` */
	struct hit_cost last;          /* between the last two hits */
	bool has_hit;
	bool has_gap; /* the history has a gap since the last hit */
	/* The thread has the tracked binary at the tracked address, and not another library. */
	bool holds_place;

	/* The last run can still grow, so the next update reads it again. */
	bool has_open;
	struct bt_item open;
	const struct bt_space *space; /* belongs to the last update's recording */

	/* Where reading stopped: after this many items with this timestamp. */
	uint64_t time;
	uint64_t items;
	uint64_t passed; /* how many of them this update has skipped */
	bool is_seen;    /* this update has seen an item of the thread */
};

struct hit_tracker {
	struct bt_place place; /* its address space may have been freed */
	uint32_t length;       /* the number of branches in a path */
	/*
	 * For the caller's use: the size of the history at the last update, or 0 before the first.
	 */
	uint64_t size;
	struct path_counts paths; /* excludes the arrival at the current hit */
	VEC(struct thread_hits) threads;
};

/* Zero-initialize it. */
struct hit_trackers {
	VEC(struct hit_tracker) all;
};

/*
 * Finds or adds the tracker for a place. The result is valid until the next call. Returns NULL on
 * allocation failure.
 */
struct hit_tracker *hit_trackers_get(struct hit_trackers *hit_trackers,
				     const struct bt_place *place, uint32_t length);

/* Returns the newest tracker for an address, whichever library it was in, or NULL. */
struct hit_tracker *hit_trackers_newest(const struct hit_trackers *hit_trackers, uint64_t address,
					uint32_t length);
void hit_trackers_free(struct hit_trackers *hit_trackers);

/* Returns the time up to which every thread has been read, or 0 before the first update. */
uint64_t hit_tracker_time(const struct hit_tracker *tracker);

/*
 * Reads the new part of the history. The recording should overlap that of the last update;
 * otherwise a gap is assumed. Only the progress callback of `walk` is used.
 */
bool hit_tracker_update(struct hit_tracker *tracker, const struct bt_recording *recording,
			const struct bt_walk *walk, struct bt_error *error);

/*
 * Returns the thread if the last update left it about to execute the tracked address, and otherwise
 * NULL.
 */
struct thread_hits *hit_tracker_arriving(const struct hit_tracker *tracker, int32_t tid);

/*
 * These give the path that a thread is on: its length, its branches from the oldest, and its hash.
 */
uint32_t hit_tracker_path_length(const struct hit_tracker *tracker,
				 const struct thread_hits *thread);
const struct taken_branch *hit_tracker_path_branch(const struct hit_tracker *tracker,
						   const struct thread_hits *thread,
						   uint32_t index);
uint64_t hit_tracker_path(const struct hit_tracker *tracker, const struct thread_hits *thread);

/* Returns the work that the thread has done since its last hit, and starts counting again. */
struct hit_cost thread_hits_take_cost(struct thread_hits *thread);

#endif
