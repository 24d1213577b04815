/* The names of a binary's code, by link-time address. No two symbols overlap. */
#ifndef DECODER_IMAGE_SYMBOLS_H
#define DECODER_IMAGE_SYMBOLS_H

#include "decoder/base/arena.h"
#include "decoder/image/mini_debug.h"

struct symbol {
	uint64_t start;
	uint64_t end;
	const char *raw_name;
	const char *name;      /* see symbol_name */
	const char *signature; /* see symbol_signature */
	bool sized;            /* else it reaches to the next symbol */
	bool is_plt;
	bool is_overloaded; /* see symbols_mark_overloads */
	uint8_t binding;
};

struct symbols {
	VEC(struct symbol) all;
	struct arena names;
	struct mini_debug mini; /* that raw names may point into */
	bool out_of_memory;     /* a symbol or a demangled name may be missing; never cleared */
};

/* `debug` may be closed. What cannot be read is left out. */
void symbols_load(struct symbols *symbols, const struct elf_file *binary,
		  const struct elf_file *debug);
void symbols_free(struct symbols *symbols);

/* Appends a symbol, or sets `out_of_memory`. Call symbols_normalize after the last one. */
void symbols_add(struct symbols *symbols, struct symbol symbol);

/* After symbols were added: drops aliases and the labels inside functions, and ends each at the
 * next. */
void symbols_normalize(struct symbols *symbols);

/* NULL if none covers the address. */
struct symbol *symbols_find(const struct symbols *symbols, uint64_t address);

/* Demangles on first use, so callers must take turns. */
const char *symbol_name(struct symbols *symbols, struct symbol *symbol);

/* Likewise, with the parameters of a C++ function. */
const char *symbol_signature(struct symbols *symbols, struct symbol *symbol);

/* Marks the symbols that have one name but several signatures. */
void symbols_mark_overloads(struct symbols *symbols);

#endif
