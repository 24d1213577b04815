/*
 * The distribution of any number of values, in bounded memory. It is exact until there are many
 * distinct values; from then on, all but the extremes are rounded down by less than 0.1%.
 * Zero-initialize to get an empty distribution.
 */
#ifndef PLUGIN_CALLS_DISTRIBUTION_H
#define PLUGIN_CALLS_DISTRIBUTION_H

#include "plugin/text/text.h"

#include <support/map.h>

struct distribution {
	uint64_t count;
	uint64_t min;
	uint64_t max;
	bool is_rounded;
	struct map counts; /* by value */
};

/* Returns false on allocation failure. */
bool distribution_add(struct distribution *distribution, uint64_t value);

/* Appends a line of percentiles, and then a histogram. There must be a value. */
void text_add_distribution(struct text *text, const struct distribution *distribution);

void distribution_free(struct distribution *distribution);

#endif
