/*
 * Gives the runs inside a stretch the cycles and the time that a settler would,
 * without making items of them. That takes runs which no interval of a timing
 * packet reaches out of; those before and after are left to the settler.
 */
#ifndef DECODER_PT_FAST_CYCLE_SPLIT_H
#define DECODER_PT_FAST_CYCLE_SPLIT_H

#include "decoder/pt/fast/step_log.h"

/* Points at which the sum of an amount is known. Between them it rises with the instructions. */
struct curve {
	struct point {
		uint32_t insns;
		uint32_t sum;
	} points[STEP_LOG_RUNS + 3];
	bool has_point[STEP_LOG_RUNS + 1]; /* each run; it has one at most */
	bool ends_at_point[STEP_LOG_RUNS + 1];
};

struct cycle_split {
	size_t first; /* run */
	size_t past;
	bool has_cycles;
	bool has_times;
	/* Of each run, in instructions from the stretch's start. */
	uint32_t starts[STEP_LOG_RUNS + 2];
	struct curve cycles;
	struct curve time;
};

/* False if there are no such runs. */
bool cycle_split_find(struct cycle_split *split, const struct expanded_runs *expanded,
		      bool has_cycles, bool has_times);

void cycle_split_fill(const struct cycle_split *split, const struct expanded_runs *expanded,
		      struct timed_run *runs);

#endif
