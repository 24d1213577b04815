/* Source lines by link-time address. libdw reads lazily, so callers must take turns. */
#ifndef DECODER_IMAGE_LINES_H
#define DECODER_IMAGE_LINES_H

#include "decoder/image/elf_file.h"

#include <btplug/code.h>

#include <elfutils/libdw.h>

struct lines {
	Dwarf *dwarf;
	VEC(struct unit_range {
		uint64_t start;
		uint64_t end;
		Dwarf_Off unit;
	}) ranges;
};

void lines_load(struct lines *lines, const struct elf_file *file);
struct bt_line lines_find(const struct lines *lines, uint64_t address);
void lines_free(struct lines *lines);

#endif
