/* Makes a table fit the page, by shortening its longest names. */
#ifndef PLUGIN_RANKINGS_COLUMN_FIT_H
#define PLUGIN_RANKINGS_COLUMN_FIT_H

#include "plugin/rankings/ranking.h"

/* Going by the rows in `shown`, drops idle columns, and sets `room` for those that must give way.
 */
void fit_columns(struct ranking *ranking);

/* A name, or "..." and its end, which is where the function and the offset are. */
void text_add_ending(struct text *text, const char *name, size_t width);

#endif
