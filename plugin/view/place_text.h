/* Formats code addresses and source lines, so that every view shows them in the same way. */
#ifndef PLUGIN_VIEW_PLACE_TEXT_H
#define PLUGIN_VIEW_PLACE_TEXT_H

#include "plugin/text/short_name.h"

#include <btplug/code.h>

/*
 * Appends "main+0x1f", or "main" at offset 0. Returns false and appends nothing if there is no
 * symbol.
 */
bool text_add_symbol(struct text *text, const struct bt_location *location);

/*
 * Appends the most readable form that is known: the shortened symbol, or "grep@0x4a10" with the
 * link-time address, or the run-time address.
 */
void text_add_place_within(struct text *text, const struct bt_location *location, uint64_t address,
			   size_t name_width);

static inline void text_add_place(struct text *text, const struct bt_location *location,
				  uint64_t address)
{
	text_add_place_within(text, location, address, BRIEF_NAME_WIDTH);
}

/* Appends "sort.c:31" or "fmt/mod.rs:12", or nothing if the line is unknown. */
void text_add_line(struct text *text, const struct bt_line *line);

/* The same for TSV and JSON, where a file always has its base name alone. */
void text_add_line_field(struct text *text, const struct bt_line *line);

static inline bool same_line(const struct bt_line *a, const struct bt_line *b)
{
	return a->number == b->number &&
	       (a->file == b->file || (a->file && b->file && !strcmp(a->file, b->file)));
}

/* Looks up an address, and appends it as text_add_place does. */
void text_add_address(struct text *text, const struct bt_space *space, uint64_t address);

#endif
