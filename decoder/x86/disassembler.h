/*
 * Turns an instruction's bytes into text. The text is capstone's, which reads like objdump's, or
 * Zydis's for an instruction that capstone does not know. One that is newer than both is shown as
 * its bytes, unless it is a branch with a name of its own.
 */
#ifndef DECODER_X86_DISASSEMBLER_H
#define DECODER_X86_DISASSEMBLER_H

#include "decoder/base/reader.h"

#include <btplug/code.h>

/* `code` is exactly one instruction. The text lasts until the next call; NULL if there is none. */
const char *x86_disassemble(struct bt_disassembler *disassembler, struct reader code,
			    uint64_t address, bool is_32bit);

#endif
