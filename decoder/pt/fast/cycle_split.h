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
	} points[STRETCH_RUNS + 3];
	bool has_point[STRETCH_RUNS + 1]; /* each run; it has one at most */
	bool ends_at_point[STRETCH_RUNS + 1];
};

struct shares {
	size_t first; /* run */
	size_t past;
	bool has_cycles;
	bool has_times;
	/* Of each run, in instructions from the stretch's start. */
	uint32_t starts[STRETCH_RUNS + 2];
	struct curve cycles;
	struct curve time;
};

/* False if there are no such runs. */
bool shares_find(struct shares *shares, const struct spelt *spelt, bool has_cycles, bool has_times);

void shares_fill(const struct shares *shares, const struct spelt *spelt, struct timed_run *runs);

#endif
