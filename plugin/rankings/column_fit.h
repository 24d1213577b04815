/* Makes a table fit the screen, by shortening its longest names. */
#ifndef PLUGIN_RANKINGS_COLUMN_FIT_H
#define PLUGIN_RANKINGS_COLUMN_FIT_H

#include "plugin/rankings/ranking.h"

/*
 * Measures the rows in `shown`, drops optional columns that are empty, and sets `room` for the
 * columns that must be narrowed.
 */
void fit_columns(struct ranking *ranking);

/* Returns whether a column has names that can be shortened. */
bool holds_names(enum field field);

/*
 * Narrows a column to `width`, so that the names in the rows shown[first] to before shown[past]
 * stay apart. Until then, ranking_cell shortens each name by itself to BRIEF_NAME_WIDTH.
 */
void narrow_column(struct ranking *ranking, enum field field, size_t width, size_t first,
		   size_t past);

/*
 * Returns the name of a named function, with its parameters or type arguments if a table has
 * another row of that name. The text is valid until the ranking's scratch text is used again.
 */
struct value distinct_name_value(struct ranking *ranking, const struct bt_function *function);

/* Returns a name of a column as the table shows it. The text is valid until the next call. */
struct value short_name_value(struct ranking *ranking, enum field field, const char *name);

#endif
