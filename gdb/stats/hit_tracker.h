/*
 * Follows a live history for each address that has an annotated breakpoint. An update
 * reads only what is new since the last, so a hit costs what the program did in between.
 */
#ifndef GDB_STATS_HIT_TRACKER_H
#define GDB_STATS_HIT_TRACKER_H

#include "gdb/stats/path_counts.h"

#include <btplug/history.h>
#include <btplug/place.h>
#include <support/vec.h>

struct effort {
	uint64_t insns;
	uint64_t cycles;
};

struct taken_branch {
	uint64_t from;
	uint64_t to;
	enum bt_kind kind;
};

/* One thread, as a watch has seen it. */
struct lookout {
	int32_t tid;
	struct taken_branch trail[MAX_WAY_BRANCHES]; /* a ring */
	uint64_t branches;   /* ever put in it, since history last broke off */
	struct effort since; /* the last hit, without `open` */
	struct effort last;  /* from the hit before that one */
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
	bool is_met;     /* likewise */
};

struct watch {
	struct bt_place place; /* its space is not kept */
	uint32_t length;       /* of a way */
	uint64_t size;    /* of the history at the last update, for the owner; 0 before the first */
	struct ways ways; /* without an arrival that is just being made */
	VEC(struct lookout) threads;
};

/* All zeroes is none. */
struct arrivals {
	VEC(struct watch) watches;
};

/* Valid until the next call. NULL if memory is short. */
struct watch *arrivals_watch(struct arrivals *arrivals, const struct bt_place *place,
			     uint32_t length);

/* The newest watch of an address, in whichever library; or NULL. */
struct watch *arrivals_newest(const struct arrivals *arrivals, uint64_t address, uint32_t length);
void arrivals_free(struct arrivals *arrivals);

/* Up to which every thread has been read; 0 before the first update. */
uint64_t watch_time(const struct watch *watch);

/* The recording is to begin before the end of the last, if it can. `walk` gives progress. */
bool watch_update(struct watch *watch, const struct bt_recording *recording,
		  const struct bt_walk *walk, struct bt_error *error);

/* NULL unless the last update found that thread about to execute the address. */
struct lookout *watch_arriving(const struct watch *watch, int32_t tid);

/* The branches of the way that a thread is on. */
uint32_t watch_way_length(const struct watch *watch, const struct lookout *lookout);
const struct taken_branch *watch_way_branch(const struct watch *watch,
					    const struct lookout *lookout, uint32_t index);
uint64_t watch_way(const struct watch *watch, const struct lookout *lookout);

/* Returns what the thread has done since its last hit, and counts from here on. */
struct effort lookout_hit(struct lookout *lookout);

#endif
