/* Makes a table fit the page, by shortening its longest names. */
#ifndef PLUGIN_RANKINGS_COLUMN_FIT_H
#define PLUGIN_RANKINGS_COLUMN_FIT_H

#include "plugin/rankings/ranking.h"

/*
 * Measures the rows in `shown`, drops optional columns that are empty, and sets `room` for the
 * columns that must be narrowed.
 */
void fit_columns(struct ranking *ranking);

/*
 * Adds a name. If it is wider than `width`, adds "..." and the name's end instead, because the
 * function and the offset are at the end.
 */
void text_add_ending(struct text *text, const char *name, size_t width);

#endif
