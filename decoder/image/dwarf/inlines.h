/* Finds inlined functions by link-time address. Each compilation unit is read on first use. */
#ifndef DECODER_IMAGE_DWARF_INLINES_H
#define DECODER_IMAGE_DWARF_INLINES_H

#include "decoder/image/dwarf/lines.h"
#include "decoder/image/dwarf/split_dwarf.h"
#include "decoder/image/symbols/symbols.h"

#include <btplug/inlines.h>
#include <support/map.h>

/* Zero-initialize before the first use. */
struct inlines {
	VEC(struct unit_scopes) units;
	struct map by_offset;
	struct dwarf_package package;
	struct arena frames;
	struct symbols demangled; /* has no symbols, and only stores names */
	struct map names;         /* the demangled name of each linkage name */
};

/*
 * Fills in `frames`. Returns the name, without scopes, of the innermost function inlined at the
 * address, or NULL if there is none.
 */
const char *inlines_find(struct inlines *inlines, struct lines *lines,
			 const struct symbols *symbols, uint64_t address,
			 struct bt_source_frames *frames);
void inlines_free(struct inlines *inlines);

#endif
