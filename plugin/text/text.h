/*
 * A growable string. Zero-initialize to get an empty one. When an allocation fails, the addition is
 * dropped and `failed` stays set, so a writer needs to check only once, at the end.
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

/* Reserves `size` more bytes and returns where they begin, or NULL on allocation failure. */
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

/* Returns the text with a terminating NUL. The pointer is valid until the next addition. */
const char *text_string(struct text *text);
void text_free(struct text *text);

#define AUTO_FREE __attribute__((cleanup(text_free)))

void text_printf(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_add_spaces(struct text *text, size_t count);
void text_add_decimal(struct text *text, uint64_t value);
void text_add_grouped(struct text *text, uint64_t value); /* 1,234,567 */
void text_add_hex(struct text *text, uint64_t value);     /* 0x1f */

/* Appends `value` / 10^places with that many decimal places. */
void text_add_fixed(struct text *text, uint64_t value, unsigned places);

/*
 * Names come from untrusted files. These two functions append a name with its control characters
 * and invalid UTF-8 escaped.
 */
void text_add_printable(struct text *text, const char *name);
void text_add_json_string(struct text *text, const char *name);

/* Returns the width of printable UTF-8 text, counting one column for each character. */
size_t text_width(const char *bytes, size_t size);

/* Appends a string, cut to `width` with "..." if it is wider. The width must be at least 3. */
void text_add_clipped(struct text *text, const char *string, size_t width);

#endif
