/*
 * The installed Zydis and libipt may be older than the traced processor. A stand-in is an
 * instruction that every version of them knows, with the length and branch kind of a newer one.
 */
#ifndef DECODER_X86_STAND_IN_H
#define DECODER_X86_STAND_IN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	MAX_INSN_SIZE = 15
};

enum stand_in {
	STAND_IN_NONE,
	STAND_IN_REX, /* the same operation, with REX in place of APX's REX2 */
	STAND_IN_NOP, /* for an instruction of an opcode map that has no branches */
	STAND_IN_JMPABS,
	STAND_IN_ERETS,
	STAND_IN_ERETU,
	STAND_IN_UIRET,
};

/*
 * Overwrites the instruction at the start of `bytes` with its stand-in. Returns STAND_IN_NONE and
 * leaves the bytes alone if the instruction needs none, or its length cannot be known.
 */
enum stand_in x86_write_stand_in(uint8_t *bytes, size_t size, bool is_32bit);

#endif
