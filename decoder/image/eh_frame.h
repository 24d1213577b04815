/*
 * What the exception tables say of a binary's functions, by link-time address.
 * They outlive `strip`, so they bound functions that have no symbol.
 */
#ifndef DECODER_IMAGE_EH_FRAME_H
#define DECODER_IMAGE_EH_FRAME_H

#include "decoder/image/elf_file.h"

struct eh_function {
	uint64_t start;
	uint64_t end;
	uint64_t call_sites; /* the address of its exception table, or 0 */
};

typedef VEC(struct eh_function) eh_functions;

/* Reads .eh_frame, if the file has one. Returns false on allocation failure. */
bool eh_frame_load(eh_functions *functions, const struct elf_file *file);

/* NULL if none covers the address. */
const struct eh_function *eh_frame_find(const eh_functions *functions, uint64_t address);

/* Where an exception thrown through the call at `address` lands in this function; 0 if nowhere. */
uint64_t eh_landing_pad(const struct elf_file *file, const struct eh_function *function,
			uint64_t address);

#endif
