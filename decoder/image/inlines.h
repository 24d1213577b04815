/* Finds inlined functions by link-time address. Each compilation unit is read on first use. */
#ifndef DECODER_IMAGE_INLINES_H
#define DECODER_IMAGE_INLINES_H

#include "decoder/image/lines.h"

#include <support/map.h>

/* Zero-initialize before the first use. */
struct inlines {
	VEC(struct unit_scopes) units;
	struct map by_offset;
};

/*
 * Returns the name of the innermost function inlined at an address, or NULL if there is none. Also
 * fills in `calls`, which must be empty or NULL.
 */
const char *inlines_find(struct inlines *inlines, struct lines *lines, uint64_t address,
			 struct bt_inline_calls *calls);
void inlines_free(struct inlines *inlines);

#endif
