/*
 * Reads MiniDebugInfo. Fedora and related systems strip their binaries, but keep in .gnu_debugdata
 * an xz-compressed ELF file with the function symbols that .dynsym lacks.
 */
#ifndef DECODER_IMAGE_SYMBOLS_MINI_DEBUG_H
#define DECODER_IMAGE_SYMBOLS_MINI_DEBUG_H

#include "decoder/image/files/elf_file.h"

struct mini_debug {
	VEC(uint8_t) bytes;
	struct elf_file file; /* left closed if the section is absent, damaged or too large */
};

/* Returns false on allocation failure. The caller closes `mini` in every case. */
bool mini_debug_open(struct mini_debug *mini, const struct elf_file *binary);
void mini_debug_close(struct mini_debug *mini);

#endif
