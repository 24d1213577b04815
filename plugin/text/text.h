/*
 * Text that grows. All zeroes is empty. If memory is short, `failed` is set for
 * good and additions are dropped, so a writer checks once, at its end.
 */
#ifndef PLUGIN_TEXT_TEXT_H
#define PLUGIN_TEXT_TEXT_H

#include <support/vec.h>

#include <stdint.h>
#include <string.h>

struct text {
	VEC(char) bytes;
	bool failed;
};

/* Room for `size` more bytes at the end, or NULL. */
static inline char *text_room(struct text *text, size_t size)
{
	if (vec_reserve(&text->bytes, size + 1))
		return text->bytes.items + text->bytes.count;
	text->failed = true;
	return NULL;
}

static inline void text_add_bytes(struct text *text, const char *bytes, size_t size)
{
	char *room = text_room(text, size);

	if (room && size) {
		memcpy(room, bytes, size);
		text->bytes.count += size;
	}
}

static inline void text_add(struct text *text, const char *string)
{
	text_add_bytes(text, string, strlen(string));
}

/* Appends `part`, and passes on its allocation failure. */
static inline void text_add_text(struct text *text, const struct text *part)
{
	text_add_bytes(text, part->bytes.items, part->bytes.count);
	text->failed |= part->failed;
}

static inline void text_clear(struct text *text)
{
	text->bytes.count = 0;
}

/* Valid until the next addition. */
const char *text_string(struct text *text);
void text_free(struct text *text);

#define AUTO_FREE __attribute__((cleanup(text_free)))

void text_printf(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_add_spaces(struct text *text, size_t count);
void text_add_decimal(struct text *text, uint64_t value);
void text_add_grouped(struct text *text, uint64_t value); /* 1,234,567 */
void text_add_hex(struct text *text, uint64_t value);     /* 0x1f */

/* `value` counts units of 10^-places. */
void text_add_fixed(struct text *text, uint64_t value, unsigned places);

/*
 * Names come from files that anyone may have made. These add one so that it
 * stays text: with no control character, and as valid UTF-8.
 */
void text_add_printable(struct text *text, const char *name);
void text_add_json_string(struct text *text, const char *name);

/* The columns that printable text takes, counting one for each character. */
size_t text_width(const char *bytes, size_t size);

/* Adds text, with "..." for its end if it is wider than `width`, which is at least 3. */
void text_add_clipped(struct text *text, const char *string, size_t width);

#endif
