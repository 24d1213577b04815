/*
 * A run counter adds up packed runs. It increments one counter for each step that was taken, and
 * expands steps into runs only when it must: before a counter overflows, when its tables are full,
 * and at the end.
 */
#ifndef DECODER_PT_FAST_RUN_COUNTER_H
#define DECODER_PT_FAST_RUN_COUNTER_H

#include <btplug/history.h>

/* Executions of a run that are identical except for their durations. */
struct counted_run {
	const struct bt_space *space; /* one of the counted spaces that have this code */
	const char *comm;
	struct bt_item run; /* with its share of the cycles, and a duration of 0 */
	uint64_t count;
	uint64_t nanoseconds;
};

/* A limit of 0 selects its default. */
struct run_counter_options {
	/*
	 * Receives the counts, possibly several times for one run. Returns false on allocation
	 * failure.
	 */
	bool (*take)(void *context, const struct counted_run *counted);
	void *context;
	bool has_cycles;
	bool has_durations;
	bool lists_calls;     /* see OUTPUT_PACKED_CALL_COSTS */
	bool ignores_targets; /* every run's `to` is 0, so fewer runs are distinct */
	uint32_t counter_limit;
	size_t run_limit; /* the most distinct runs to hold at once */
	size_t cache_cap; /* the size limit of the walk's decode cache, in bytes */
};

struct packed_runs;
struct run_counter;

/* Returns NULL on allocation failure. */
struct run_counter *run_counter_new(const struct run_counter_options *options);
void run_counter_free(struct run_counter *run_counter);
const struct run_counter_options *run_counter_options(const struct run_counter *run_counter);

/* These return false on allocation failure. */
bool run_counter_add(struct run_counter *run_counter, const struct packed_runs *packed,
		     const struct bt_space *space, const char *comm);
bool run_counter_flush(struct run_counter *run_counter); /* gives every count to `take` */

#endif
