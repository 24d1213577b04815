/*
 * Decodes the length and branch kind of an x86 instruction from its bytes. Branches are classified
 * as Intel PT classifies them.
 */
#ifndef DECODER_X86_DECODE_H
#define DECODER_X86_DECODE_H

#include "decoder/base/reader.h"
#include "decoder/x86/insn_cache.h"

enum {
	MAX_INSN_SIZE = 15
};

/*
 * Decodes the instruction at the start of `code`, and adds it to `cache` unless that is NULL.
 * Returns false if the bytes are not a whole, valid instruction.
 */
bool x86_decode(struct insn_cache *cache, struct reader code, uint64_t address, bool is_32bit,
		struct bt_insn *insn);

#endif
