#include "plugin/views/places.h"

#include <support/util.h>

bool text_add_symbol(struct text *text, const struct bt_location *location)
{
	if (!location->symbol)
		return false;
	text_add(text, location->symbol);
	if (location->offset) {
		text_add(text, "+");
		text_add_hex(text, location->offset);
	}
	return true;
}

void text_add_place(struct text *text, const struct bt_location *location, uint64_t address)
{
	if (text_add_symbol(text, location))
		return;
	if (location->has_code)
		text_printf(text, "%s@", base_name(location->binary));
	text_add_hex(text, location->has_code ? location->link_address : address);
}

void text_add_line(struct text *text, const struct bt_line *line)
{
	if (!line->file)
		return;
	text_add(text, base_name(line->file));
	text_add(text, ":");
	text_add_decimal(text, line->number);
}
