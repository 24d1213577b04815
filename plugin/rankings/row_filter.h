/* Applies --dso and --symbols to the rows of a ranking. */
#ifndef PLUGIN_RANKINGS_ROW_FILTER_H
#define PLUGIN_RANKINGS_ROW_FILTER_H

#include "plugin/rankings/ranking.h"

/*
 * Returns whether a row passes both filters. A branch passes a filter if either of its ends does.
 */
bool row_passes_filters(struct ranking *ranking, size_t row);

#endif
