/* A binary's code symbols, sorted by link-time address. No two symbols overlap. */
#ifndef DECODER_IMAGE_SYMBOLS_SYMBOLS_H
#define DECODER_IMAGE_SYMBOLS_SYMBOLS_H

#include "decoder/base/arena.h"
#include "decoder/image/symbols/mini_debug.h"

struct symbol {
	uint64_t start;
	uint64_t end;
	const char *raw_name;
	const char *name;      /* see symbol_name */
	const char *signature; /* see symbol_signature */
	bool sized;            /* if false, the symbol extends to the next */
	bool is_plt;
	bool is_ifunc;      /* the code is a resolver, which returns the implementation to use */
	bool is_overloaded; /* see symbols_mark_overloads */
	uint8_t binding;
};

struct symbols {
	VEC(struct symbol) all;
	VEC(struct symbol) aliases; /* the other names for the starts of those symbols */
	struct arena names;
	struct mini_debug mini; /* raw names may point into this */
	bool out_of_memory;     /* a symbol or a demangled name may be missing; never cleared */
};

/* Loads ELF symbols and PLT entries. `debug` may be closed. Skips whatever cannot be read. */
void symbols_load(struct symbols *symbols, const struct elf_file *binary,
		  const struct elf_file *debug);
void symbols_free(struct symbols *symbols);

/* Appends a symbol, or sets `out_of_memory`. Call symbols_normalize after the last one. */
void symbols_add(struct symbols *symbols, struct symbol symbol);

/* Sorts the symbols, sets aliases aside, drops labels inside functions, and removes overlaps. */
void symbols_normalize(struct symbols *symbols);

/* Returns the symbol that covers an address, or NULL. */
struct symbol *symbols_find(const struct symbols *symbols, uint64_t address);

/* Returns the demangled name. It is computed on first use, so callers must hold a lock. */
const char *symbol_name(struct symbols *symbols, struct symbol *symbol);

/* Like symbol_name, but includes the parameters of a C++ function. */
const char *symbol_signature(struct symbols *symbols, struct symbol *symbol);

/* Marks the symbols that have one name but several signatures. */
void symbols_mark_overloads(struct symbols *symbols);

#endif
