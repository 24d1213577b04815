/* Names the copies of a function, for the views that add them up. */
#ifndef PLUGIN_RANKINGS_COPY_TEXT_H
#define PLUGIN_RANKINGS_COPY_TEXT_H

#include "plugin/rankings/columns.h"

#include <btplug/inlines.h>

/* Appends the whole name of the function that was copied, or of `function` if `copies` is NULL. */
void text_add_copied_name(struct text *text, const struct bt_copies *copies,
			  const struct bt_function *function);

/* Appends "inlined in main at sort.c:31", or for a copy that was not inlined, its symbol. */
void text_add_copy(struct text *text, const struct bt_copy *copy, size_t name_width);

/* Returns the function that a copy was inlined in. It is unknown for NULL and for other copies. */
struct value copy_value(struct text *scratch, const struct bt_copy *copy, bool for_people);

#endif
