/*
 * Names PLT entries, which have no symbols. Each entry is named after the relocation of the GOT
 * slot that it jumps through, a method that works for every linker's layout.
 */
#ifndef DECODER_IMAGE_SYMBOLS_PLT_H
#define DECODER_IMAGE_SYMBOLS_PLT_H

#include "decoder/image/files/elf_file.h"

struct plt_entry {
	uint64_t start;
	uint64_t section_end;
	const char *name;  /* NULL for the lazy-binding stub, and for an ifunc */
	uint64_t resolver; /* the address of an ifunc's resolver */
};

typedef VEC(struct plt_entry) plt_entries;

/* Appends the entries of every PLT section. Returns false on allocation failure. */
bool plt_list(const struct elf_file *file, plt_entries *entries);

#endif
