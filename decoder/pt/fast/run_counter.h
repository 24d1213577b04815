/*
 * A census counts the runs that segments keep in brief. It adds one to a step's counter
 * for each time that it was taken, and works out which runs that means only when it must:
 * before the counter overflows, when its tables are full, and at the end.
 */
#ifndef DECODER_PT_FAST_RUN_COUNTER_H
#define DECODER_PT_FAST_RUN_COUNTER_H

#include <btplug/history.h>

/* Executions of a run that are alike, but for their durations. */
struct counted_run {
	const struct bt_space *space;
	const char *comm;
	struct bt_item run; /* as a settler would leave it, with a duration of 0 */
	uint64_t count;
	uint64_t nanoseconds;
};

/* Zero is the default of the limits. */
struct run_counter_options {
	/* The same run can come several times. False if memory is short. */
	bool (*take)(void *context, const struct counted_run *counted);
	void *context;
	bool has_cycles;
	bool has_durations;
	bool ignores_targets; /* each run has 0 for it, so there are fewer */
	uint32_t counter_limit;
	size_t run_limit; /* of distinct runs */
	size_t cache_cap; /* in bytes, for the walk */
};

struct packed_runs;
struct run_counter;

/* NULL if memory is short. */
struct run_counter *run_counter_new(const struct run_counter_options *options);
void run_counter_free(struct run_counter *run_counter);
const struct run_counter_options *run_counter_options(const struct run_counter *run_counter);

/* These are false if memory is short. */
bool run_counter_add(struct run_counter *run_counter, const struct packed_runs *packed,
		     const char *comm);
bool run_counter_flush(struct run_counter *run_counter); /* hands out all that it holds */

#endif
