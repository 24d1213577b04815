/* Finds source lines by link-time address. libdw reads lazily, so callers must hold a lock. */
#ifndef DECODER_IMAGE_LINES_H
#define DECODER_IMAGE_LINES_H

#include "decoder/image/elf_file.h"

#include <btplug/code.h>

#include <elfutils/libdw.h>

enum {
	LIBDW_NO_MEMORY = 10 /* DWARF_E_NOMEM, which libdw's public header does not name */
};

struct lines {
	Dwarf *dwarf;
	VEC(struct unit_range {
		uint64_t start;
		uint64_t end;
		Dwarf_Off unit;
	}) ranges;
	bool out_of_memory; /* lines may be missing, and libdw is not called again */
	bool is_abandoned;  /* libdw was left in mid-call, so `dwarf` is not safe to free */
};

/*
 * Runs `work`, which may call libdw on lines->dwarf, unless memory has run out before. If libdw
 * cannot allocate, this sets `out_of_memory`, and `work` may be cut short by a longjmp.
 */
void lines_call_libdw(struct lines *lines, void (*work)(struct lines *lines, void *context),
		      void *context);

void lines_load(struct lines *lines, const struct elf_file *file);
struct bt_line lines_find(struct lines *lines, uint64_t address);

/* Finds the compilation unit that has code at an address. Call it under lines_call_libdw. */
bool lines_unit(const struct lines *lines, uint64_t address, Dwarf_Die *unit);

/* Returns true if `tail` is the whole path, or its last components. */
bool path_ends_with(const char *path, const char *tail);

typedef VEC(uint64_t) address_list;

/* Appends the address of each statement on a line, in any file whose path ends in `file`. */
void lines_statements(struct lines *lines, const char *file, uint64_t number,
		      address_list *addresses);
void lines_free(struct lines *lines);

#endif
