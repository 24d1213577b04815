/* Symbols for code that has no ELF file: the kernel's kallsyms, and what a JIT compiler wrote down.
 */
#ifndef DECODER_IMAGE_SYMBOL_MAP_H
#define DECODER_IMAGE_SYMBOL_MAP_H

#include "decoder/image/symbols.h"

enum symbol_map_format {
	SYMBOL_MAP_NONE,
	SYMBOL_MAP_KALLSYMS, /* ADDRESS TYPE NAME [MODULE] */
	SYMBOL_MAP_PERF_MAP, /* ADDRESS SIZE NAME */
	SYMBOL_MAP_JITDUMP,  /* whose link-time addresses are offsets in the file */
};

struct symbol_map {
	enum symbol_map_format format;
	const char *path;
	/* kallsyms may be of another boot. This symbol's recorded address says how far the kernel
	 * has moved. */
	const char *anchor;
	uint64_t anchor_address;
};

/* What cannot be read is left out. */
void symbol_map_load(struct symbols *symbols, const struct symbol_map *list);

#endif
