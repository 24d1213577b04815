/* Finds source lines by link-time address. libdw reads lazily, so callers must hold a lock. */
#ifndef DECODER_IMAGE_DWARF_LINES_H
#define DECODER_IMAGE_DWARF_LINES_H

#include "decoder/image/dwarf/dwarf_store.h"

#include <btplug/code.h>
#include <support/map.h>

struct line_table {
	Dwarf_Lines *rows;
	size_t row_count;
	Dwarf_Files *files;
	size_t file_count;
};

struct lines {
	struct dwarf_store store;
	struct debug_sections sections;
	Dwarf *dwarf; /* NULL without debug information */
	VEC(struct unit_range {
		uint64_t start;
		uint64_t end;
		Dwarf_Off unit;
	}) ranges;
	struct map tables; /* the address of a unit's entry to its struct line_table */
};

/* Reads the units of a file. `lines->store` must have been set up. */
void lines_load(struct lines *lines, const struct elf_file *file);
struct bt_line lines_find(struct lines *lines, uint64_t address);

/* Finds the compilation unit that has code at an address. Call it under dwarf_store_call. */
bool lines_unit(const struct lines *lines, uint64_t address, Dwarf_Die *unit);

/* Returns a unit's line table, which is empty if it has none. Call it under dwarf_store_call. */
struct line_table lines_table(struct lines *lines, Dwarf_Die *unit);

/* Returns true if `tail` is the whole path, or its last components. */
bool path_ends_with(const char *path, const char *tail);

typedef VEC(uint64_t) address_list;

/* Appends the address of each statement on a line, in any file whose path ends in `file`. */
void lines_statements(struct lines *lines, const char *file, uint64_t number,
		      address_list *addresses);
void lines_free(struct lines *lines);

#endif
