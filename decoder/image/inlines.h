/* Inlined functions by link-time address. A unit is read when first asked about. */
#ifndef DECODER_IMAGE_INLINES_H
#define DECODER_IMAGE_INLINES_H

#include "decoder/image/lines.h"

#include <support/map.h>

/* All zeroes has read no unit. */
struct inlines {
	VEC(struct unit_scopes) units;
	struct map by_offset;
};

/* The name of the innermost function that is inlined at an address; NULL if none is. */
const char *inlines_find(struct inlines *inlines, struct lines *lines, uint64_t address);
void inlines_free(struct inlines *inlines);

#endif
