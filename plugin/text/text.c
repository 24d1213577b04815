#include "plugin/text/text.h"

#include <stdarg.h>
#include <stdio.h>

const char *text_string(struct text *text)
{
	char *end = text_room(text, 0);

	if (!end)
		return "";
	*end = '\0';
	return text->bytes.items;
}

void text_free(struct text *text)
{
	vec_free(&text->bytes);
}

void text_printf(struct text *text, const char *format, ...)
{
	va_list arguments;
	char *room;
	int length;

	va_start(arguments, format);
	length = vsnprintf(NULL, 0, format, arguments);
	va_end(arguments);
	room = length < 0 ? NULL : text_room(text, (size_t)length);
	if (!room)
		return;
	va_start(arguments, format);
	vsnprintf(room, (size_t)length + 1, format, arguments);
	va_end(arguments);
	text->bytes.count += (size_t)length;
}

void text_add_spaces(struct text *text, size_t count)
{
	char *room = text_room(text, count);

	if (room) {
		memset(room, ' ', count);
		text->bytes.count += count;
	}
}

void text_add_fixed(struct text *text, uint64_t value, unsigned places)
{
	char digits[32], *first = digits + sizeof(digits);

	for (unsigned place = 0; value || place <= places; place++, value /= 10) {
		if (place && place == places)
			*--first = '.';
		*--first = (char)('0' + value % 10);
	}
	text_add_bytes(text, first, (size_t)(digits + sizeof(digits) - first));
}

void text_add_decimal(struct text *text, uint64_t value)
{
	text_add_fixed(text, value, 0);
}

void text_add_grouped(struct text *text, uint64_t value)
{
	uint64_t unit = 1;

	while (value / unit >= 1000)
		unit *= 1000;
	text_add_decimal(text, value / unit);
	while (unit /= 1000)
		text_printf(text, ",%03u", (unsigned)(value / unit % 1000));
}

void text_add_hex(struct text *text, uint64_t value)
{
	char digits[18], *first = digits + sizeof(digits);

	do
		*--first = "0123456789abcdef"[value & 15];
	while (value >>= 4);
	*--first = 'x';
	*--first = '0';
	text_add_bytes(text, first, (size_t)(digits + sizeof(digits) - first));
}

/* Returns the size of the character at `at`, or 0 for a control character or invalid UTF-8. */
static size_t printable_size(const unsigned char *at)
{
	static const uint32_t least[] = { 0, 0, 0xa0, 0x800, 0x10000 };
	size_t size;
	uint32_t point;

	if (*at < 0xc0 || *at > 0xf4)
		return *at >= ' ' && *at < 0x7f;
	size = *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : 4;
	point = *at & 0x7fU >> size;
	for (size_t i = 1; i < size; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		point = point << 6 | (at[i] & 0x3fU);
	}
	return point >= least[size] && point <= 0x10ffff && point >> 11 != 0xd800 >> 11 ? size : 0;
}

/*
 * Appends characters until one is unprintable or is among the two in `special`. Returns the rest of
 * the name.
 */
static const char *add_plain(struct text *text, const char *name, const char *special)
{
	const char *end = name;

	for (size_t size; (size = printable_size((const unsigned char *)end)) &&
			  *end != special[0] && *end != special[1];)
		end += size;
	text_add_bytes(text, name, (size_t)(end - name));
	return end;
}

void text_add_printable(struct text *text, const char *name)
{
	for (; *(name = add_plain(text, name, "\0")); name++) {
		if (*name == '\t' || *name == '\n')
			text_add(text, *name == '\t' ? "\\t" : "\\n");
		else
			text_printf(text, "\\x%02x", (unsigned char)*name);
	}
}

void text_add_json_string(struct text *text, const char *name)
{
	text_add(text, "\"");
	for (; *(name = add_plain(text, name, "\"\\")); name++) {
		const unsigned char byte = (unsigned char)*name;

		if (byte == '"' || byte == '\\')
			text_printf(text, "\\%c", byte);
		else
			text_printf(text, "\\u%04x", byte < 0x80 ? byte : 0xfffdU);
	}
	text_add(text, "\"");
}

size_t text_width(const char *bytes, size_t size)
{
	size_t width = 0;

	for (size_t i = 0; i < size; i++)
		width += (bytes[i] & 0xc0) != 0x80;
	return width;
}

void text_add_clipped(struct text *text, const char *string, size_t width)
{
	size_t size = 0;

	if (text_width(string, strlen(string)) <= width) {
		text_add(text, string);
		return;
	}
	for (size_t kept = 0; (kept += text_width(string + size, 1)) + 3 <= width;)
		size++;
	text_add_bytes(text, string, size);
	text_add(text, "...");
}
