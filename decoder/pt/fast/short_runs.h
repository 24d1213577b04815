/*
 * Counts the timed runs that took only a few cycles, which are most of them. Each node has one
 * cache line of counters, for the first target and thread name that it was seen with. A hash table
 * would need an entry for each number of cycles, and a large program's would not fit any cache.
 */
#ifndef DECODER_PT_FAST_SHORT_RUNS_H
#define DECODER_PT_FAST_SHORT_RUNS_H

#include "decoder/pt/fast/packed_runs.h"

struct node_counters;

/* Set the first three members, and zero the rest. */
struct short_runs {
	/* Receives `count` executions of a run, whose duration is 0. */
	void (*take)(void *context, struct timed_run run, uint32_t comm, uint64_t count);
	void *context;
	bool ignores_targets; /* every run's target is then 0 */

	size_t node_limit;              /* the arena holds fewer nodes than this */
	uint32_t *numbers;              /* by node: an index of `counters`, or 0 */
	struct node_counters *counters; /* element 0 matches no run */
	uint32_t count;
};

/* Prepares for the runs of a generation. Returns false on allocation failure. */
bool short_runs_begin(struct short_runs *table, const struct cache_generation *generation);

/*
 * Counts the runs that it can. Copies the others to `rest`, and returns their number. `comm` stands
 * for a thread name, and is not 0.
 */
size_t short_runs_add(struct short_runs *table, const struct timed_run *runs, size_t count,
		      uint32_t comm, struct timed_run *rest);

/* Gives every count to `take`. Only short_runs_free may follow. */
void short_runs_flush(const struct short_runs *table);

/* The table can then be begun again. */
void short_runs_free(struct short_runs *table);

#endif
