/*
 * Reads function bounds and landing pads from a binary's exception tables, by link-time address.
 * `strip` keeps these tables, so they give the bounds of functions that have no symbol.
 */
#ifndef DECODER_IMAGE_SYMBOLS_EH_FRAME_H
#define DECODER_IMAGE_SYMBOLS_EH_FRAME_H

#include "decoder/image/files/elf_file.h"

struct eh_function {
	uint64_t start;
	uint64_t end;
	uint64_t call_sites; /* the address of its exception table, or 0 */
};

typedef VEC(struct eh_function) eh_functions;

/* Reads .eh_frame, if the file has one. Returns false on allocation failure. */
bool eh_frame_load(eh_functions *functions, const struct elf_file *file);

/* Returns the function that covers an address, or NULL. */
const struct eh_function *eh_frame_find(const eh_functions *functions, uint64_t address);

/* Returns the landing pad for an exception thrown through the call at `address`, or 0 if none. */
uint64_t eh_landing_pad(const struct elf_file *file, const struct eh_function *function,
			uint64_t address);

#endif
