/*
 * Recognizes the instructions that open a PLT entry, to find the GOT slot that the entry jumps
 * through.
 */
#ifndef DECODER_X86_PLT_STUB_H
#define DECODER_X86_PLT_STUB_H

#include "decoder/base/reader.h"

struct plt_stub {
	uint64_t slot;        /* the address of the GOT slot */
	bool is_got_relative; /* `slot` is an offset from the GOT, as in 32-bit PIC */
	uint64_t end;         /* the address after the instruction that reads the slot */
};

/* Returns false if `code`, which lies at `address`, does not begin like a PLT entry. */
bool plt_stub_parse(struct reader code, uint64_t address, bool is_32bit, struct plt_stub *stub);

#endif
