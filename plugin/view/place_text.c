#include "plugin/view/place_text.h"

#include <support/util.h>

static void add_offset(struct text *text, uint64_t offset)
{
	if (offset) {
		text_add(text, "+");
		text_add_hex(text, offset);
	}
}

bool text_add_symbol(struct text *text, const struct bt_location *location)
{
	if (!location->symbol)
		return false;
	text_add(text, location->symbol);
	add_offset(text, location->offset);
	return true;
}

void text_add_place_within(struct text *text, const struct bt_location *location, uint64_t address,
			   size_t name_width)
{
	if (location->symbol) {
		text_add_short_name(text, location->symbol, name_width);
		add_offset(text, location->offset);
		return;
	}
	if (location->has_code)
		text_printf(text, "%s@", base_name(location->binary));
	text_add_hex(text, location->has_code ? location->link_address : address);
}

static void add_line(struct text *text, const char *file, uint32_t number)
{
	text_add(text, file);
	text_add(text, ":");
	text_add_decimal(text, number);
}

void text_add_line(struct text *text, const struct bt_line *line)
{
	if (line->file)
		add_line(text, short_file_name(line->file), line->number);
}

void text_add_line_field(struct text *text, const struct bt_line *line)
{
	if (line->file)
		add_line(text, base_name(line->file), line->number);
}

void text_add_address(struct text *text, const struct bt_space *space, uint64_t address)
{
	const struct bt_location location = bt_space_locate(space, address);

	text_add_place(text, &location, address);
}
