/*
 * Splits cycles and time among the runs of a step log, without making items of them. The result is
 * exactly what history/attribution.c would give. Only runs whose timing intervals lie wholly inside
 * the log can be handled; those before and after them stay items.
 */
#ifndef DECODER_PT_FAST_CYCLE_SPLIT_H
#define DECODER_PT_FAST_CYCLE_SPLIT_H

#include "decoder/pt/fast/step_log.h"

/* Cumulative cycles or time against instructions: known at the points, and linear between them. */
struct curve {
	struct point {
		uint32_t insns;
		uint32_t sum;
	} points[STEP_LOG_RUNS + 3];
	bool has_point[STEP_LOG_RUNS + 1]; /* by run; a run has one point at most */
	bool ends_at_point[STEP_LOG_RUNS + 1];
};

struct cycle_split {
	size_t first; /* the runs from `first` to before `past` can be split */
	size_t past;
	bool has_cycles;
	bool has_times;
	/* Where each run starts, in instructions from the start of the log. */
	uint32_t starts[STEP_LOG_RUNS + 2];
	struct curve cycles;
	struct curve time;
};

/* Finds the runs that can be split here. Returns false if there are none. */
bool cycle_split_find(struct cycle_split *split, const struct expanded_runs *expanded,
		      bool has_cycles, bool has_times);

/* Writes those runs to `runs`, each with its share. */
void cycle_split_fill(const struct cycle_split *split, const struct expanded_runs *expanded,
		      struct timed_run *runs);

#endif
