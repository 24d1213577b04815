/*
 * Remembers where one path occurred, so that btrace-hot can go from one occurrence to the next
 * without a walk of the history each time. If they are too many, it keeps those just before the
 * limits of the last walk.
 */
#ifndef GDB_STATS_OCCURRENCES_H
#define GDB_STATS_OCCURRENCES_H

#include "plugin/view/results.h"

struct candidate {
	bool is_set;
	struct bt_occurrence occurrence;
};

struct thread_occurrences {
	uint64_t limit;          /* the caller sets this to the first item that is too late */
	struct candidate latest; /* before the limit */
	struct candidate slowest;
	struct candidate last_dropped; /* the latest of those before the kept ones */
	uint64_t first_skipped;        /* none are kept from this item on */
};

/* Zero-initialize it. */
struct occurrences {
	uint64_t paths_version; /* as in struct results; 0 unless a walk has finished */
	size_t path;            /* an index into the ranking */
	/* The slowest has the most cycles, or if this is false the most instructions. */
	bool by_cycles;
	VEC(struct thread_occurrences) threads;
	VEC(struct bt_occurrence) kept; /* those of one thread are in order */
};

static inline uint64_t occurrence_cost(const struct occurrences *occurrences,
				       const struct bt_occurrence *occurrence)
{
	return occurrences->by_cycles ? occurrence->cycles : occurrence->total_insns;
}

/* Makes room for the threads of a recording. Returns false on allocation failure. */
bool occurrences_prepare(struct occurrences *occurrences, uint32_t thread_count);

/*
 * Sets each thread's `slowest` occurrence of one of the paths in `results`, and with `needs_latest`
 * its `latest` too. Walks the history unless it remembers enough.
 */
bool occurrences_find(struct occurrences *occurrences, const struct results *results, size_t path,
		      bool needs_latest, const struct bt_walk *walk, struct bt_error *error);
void occurrences_free(struct occurrences *occurrences);

#endif
