/*
 * Gives the runs inside a stretch the cycles and the time that a settler would,
 * without making items of them. That takes runs which no interval of a timing
 * packet reaches out of; those before and after are left to the settler.
 */
#ifndef DECODER_PT_APPORTION_H
#define DECODER_PT_APPORTION_H

#include "decoder/pt/stretch.h"

struct shares {
	size_t first; /* run */
	size_t past;
	bool has_cycles;
	bool has_times;
	uint32_t ends[STRETCH_RUNS]; /* of each run, in instructions from the stretch's start */
	/* Of each run's stamps: their sum, and the instructions after the last. */
	uint32_t cycles[STRETCH_RUNS + 1];
	uint32_t tails[STRETCH_RUNS + 1];
};

/* False if there are no such runs. */
bool shares_find(struct shares *shares, const struct spelt *spelt, bool has_cycles, bool has_times);

void shares_fill(const struct shares *shares, const struct spelt *spelt, struct timed_run *runs);

#endif
