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
	struct map labels; /* by value; see distribution_add_labelled */
};

/* Returns false on allocation failure. */
bool distribution_add(struct distribution *distribution, uint64_t value);

/* Also gives the value a label other than 0. Values that are rounded alike share one of theirs. */
bool distribution_add_labelled(struct distribution *distribution, uint64_t value, uint64_t label);

/* Returns 0 if the value has no label. */
uint64_t distribution_label_of(const struct distribution *distribution, uint64_t value);

/* There must be a value. Returns false on allocation failure. */
bool distribution_median(const struct distribution *distribution, uint64_t *median);

/* Appends a line of percentiles, and then a histogram. There must be a value. */
void text_add_distribution(struct text *text, const struct distribution *distribution);

void distribution_free(struct distribution *distribution);

#endif
