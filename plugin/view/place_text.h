/* How every view spells a place in the code. */
#ifndef PLUGIN_VIEW_PLACE_TEXT_H
#define PLUGIN_VIEW_PLACE_TEXT_H

#include "plugin/text/text.h"

#include <btplug/code.h>

/* "main+0x1f", or "main" at its start. False, adding nothing, if there is no symbol. */
bool text_add_symbol(struct text *text, const struct bt_location *location);

/* For a column that people read: a long name loses its template arguments, and then its middle. */
void text_add_brief_name(struct text *text, const char *name);

/* The best that a table can say: the brief symbol, else "grep@0x4a10" by link-time address, else
 * the address.
 */
void text_add_place(struct text *text, const struct bt_location *location, uint64_t address);

/* "sort.c:31"; nothing if the line is unknown. */
void text_add_line(struct text *text, const struct bt_line *line);

static inline bool same_line(const struct bt_line *a, const struct bt_line *b)
{
	return a->number == b->number &&
	       (a->file == b->file || (a->file && b->file && !strcmp(a->file, b->file)));
}

#endif
