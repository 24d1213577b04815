#include "plugin/view/place_text.h"

#include <support/util.h>

enum {
	BRIEF_NAME = 36, /* bytes */
	BRIEF_HEAD = 10,
};

/* In operator<, operator<< and operator->, the angle brackets do not belong to a template. */
static bool is_operator(const struct text *so_far)
{
	static const char word[] = "operator";
	size_t end = so_far->bytes.count;

	while (end && strchr("<>-=", so_far->bytes.items[end - 1]))
		end--;
	return end >= strlen(word) &&
	       !memcmp(so_far->bytes.items + end - strlen(word), word, strlen(word));
}

static void add_without_arguments(struct text *text, const char *name)
{
	for (unsigned depth = 0; *name; name++) {
		if (*name == '<' && (depth || !is_operator(text)))
			text_add(text, depth++ ? "" : "<>");
		else if (depth)
			depth -= *name == '>';
		else
			text_add_bytes(text, name, 1);
	}
}

void text_add_brief_name(struct text *text, const char *name)
{
	AUTO_FREE struct text plain = { 0 };

	if (strlen(name) > BRIEF_NAME) {
		add_without_arguments(&plain, name);
		name = text_string(&plain);
		text->failed |= plain.failed;
	}
	if (strlen(name) > BRIEF_NAME) {
		text_printf(text, "%.*s...", BRIEF_HEAD, name);
		name += strlen(name) - (BRIEF_NAME - BRIEF_HEAD - strlen("..."));
	}
	text_add(text, name);
}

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

void text_add_place(struct text *text, const struct bt_location *location, uint64_t address)
{
	if (location->symbol) {
		text_add_brief_name(text, location->symbol);
		add_offset(text, location->offset);
		return;
	}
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

void text_add_address(struct text *text, const struct bt_space *space, uint64_t address)
{
	const struct bt_location location = bt_space_locate(space, address);

	text_add_place(text, &location, address);
}
