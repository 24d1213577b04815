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

/* The compilation unit that has code at an address. */
bool lines_unit(const struct lines *lines, uint64_t address, Dwarf_Die *unit);

/* Whether `tail` is the path, or its last components. */
bool path_ends_with(const char *path, const char *tail);

typedef VEC(uint64_t) address_list;

/* Adds where the statements of a line begin, in any file whose path ends in `file`. */
void lines_statements(const struct lines *lines, const char *file, uint64_t number,
		      address_list *addresses);
void lines_free(struct lines *lines);

#endif
