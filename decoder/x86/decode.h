/*
 * Decodes the length and branch kind of an x86 instruction from its bytes. Branches are classified
 * as Intel PT classifies them.
 */
#ifndef DECODER_X86_DECODE_H
#define DECODER_X86_DECODE_H

#include "decoder/base/reader.h"
#include "decoder/x86/insn_cache.h"
#include "decoder/x86/stand_in.h"

/*
 * Decodes the instruction at the start of `code`, and adds it to `cache` unless that is NULL.
 * Returns false if the bytes are not a whole, valid instruction.
 */
bool x86_decode(struct insn_cache *cache, struct reader code, uint64_t address, bool is_32bit,
		struct bt_insn *insn);

/* Like x86_decode, but asks the cache first. */
static inline bool x86_decode_cached(struct insn_cache *cache, struct reader code, uint64_t address,
				     bool is_32bit, struct bt_insn *insn)
{
	if (is_32bit)
		return x86_decode(NULL, code, address, true, insn);
	return (cache->choices.count && code.left >= MAX_INSN_SIZE &&
		insn_cache_find(cache, code.at, address, insn)) ||
	       x86_decode(cache, code, address, false, insn);
}

/* Whether the installed Zydis knows the instruction itself, so that it needs no stand-in. */
bool x86_is_known(struct reader code, bool is_32bit);

/* The privileged instructions that PT treats specially. */
enum x86_system_insn {
	X86_OTHER,
	X86_MOV_TO_CR3,
	X86_VM_ENTRY, /* vmlaunch or vmresume */
};

enum x86_system_insn x86_system_insn(struct reader code, bool is_32bit);

#endif
