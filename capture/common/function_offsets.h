/* Finds a function in an ELF file, for a trigger that has to be set wherever the file is mapped. */
#ifndef CAPTURE_COMMON_FUNCTION_OFFSETS_H
#define CAPTURE_COMMON_FUNCTION_OFFSETS_H

#include <stddef.h>
#include <stdint.h>

#include <btplug/error.h>

enum {
	MAX_FUNCTION_OFFSETS = 64
};

struct function_offsets {
	uint64_t items[MAX_FUNCTION_OFFSETS]; /* of the functions' entries, in the file */
	uint64_t sizes[MAX_FUNCTION_OFFSETS]; /* 0 if unknown, or for an address in a function */
	size_t count;
};

/*
 * Finds every function called `name`, as the views do: in the symbol tables and in a separate debug
 * file, with C++ scopes optional. A file without such a function, or that is no readable ELF file,
 * gives a count of 0. Fails on allocation failure, if there are too many, and for an indirect
 * function (ifunc), whose symbol is the address of its resolver.
 */
bool function_offsets_find(const char *path, const char *name, struct function_offsets *offsets,
			   struct bt_error *error);

#endif
