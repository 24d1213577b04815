/* Loads symbols for code that has no ELF file: from kallsyms, a perf map or a jitdump. */
#ifndef DECODER_IMAGE_SYMBOLS_SYMBOL_MAP_H
#define DECODER_IMAGE_SYMBOLS_SYMBOL_MAP_H

#include "decoder/image/symbols/symbols.h"

enum symbol_map_format {
	SYMBOL_MAP_NONE,
	SYMBOL_MAP_KALLSYMS, /* ADDRESS TYPE NAME [MODULE] */
	SYMBOL_MAP_PERF_MAP, /* ADDRESS SIZE NAME */
	SYMBOL_MAP_JITDUMP,  /* link-time addresses are offsets in the file */
};

struct symbol_map {
	enum symbol_map_format format;
	const char *path;
	/*
	 * kallsyms may come from another boot. The recorded address of this symbol shows how far
	 * the kernel has moved.
	 */
	const char *anchor;
	uint64_t anchor_address;
};

/* Skips whatever cannot be read. A failed allocation sets symbols->out_of_memory. */
void symbol_map_load(struct symbols *symbols, const struct symbol_map *list);

#endif
