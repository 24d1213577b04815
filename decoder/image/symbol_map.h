/* Symbols for code that has no ELF file: the kernel's kallsyms, and what a JIT compiler wrote down.
 */
#ifndef DECODER_IMAGE_SYMBOL_MAP_H
#define DECODER_IMAGE_SYMBOL_MAP_H

#include "decoder/image/symbols.h"

enum name_format {
	NAMES_NONE,
	NAMES_KALLSYMS, /* ADDRESS TYPE NAME [MODULE] */
	NAMES_PERF_MAP, /* ADDRESS SIZE NAME */
	NAMES_JITDUMP,  /* whose link-time addresses are offsets in the file */
};

struct name_list {
	enum name_format format;
	const char *path;
	/* kallsyms may be of another boot. This symbol's recorded address says how far the kernel
	 * has moved. */
	const char *anchor;
	uint64_t anchor_address;
};

/* What cannot be read is left out. */
void name_list_load(struct symbols *symbols, const struct name_list *list);

#endif
