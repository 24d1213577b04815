#include "capture/recorder/trace/classify.h"

#include <stdbool.h>

static bool is_prefix(uint8_t byte)
{
	switch (byte) {
	case 0x26: /* segments, which double as branch hints and notrack */
	case 0x2e:
	case 0x36:
	case 0x3e:
	case 0x64:
	case 0x65:
	case 0x40 ... 0x4f: /* REX */
	case 0x66:          /* operand and address size */
	case 0x67:
	case 0xf0: /* lock, bnd, rep */
	case 0xf2:
	case 0xf3:
		return true;
	default:
		return false;
	}
}

static enum insn_class classify_two_byte(uint8_t opcode)
{
	if (opcode == 0x05)
		return INSN_SYSCALL;
	return (opcode & 0xf0) == 0x80 ? INSN_CONDITIONAL : INSN_OTHER;
}

static enum insn_class classify_group_5(uint8_t modrm)
{
	switch (modrm >> 3 & 7) {
	case 2:
		return INSN_INDIRECT_CALL;
	case 4:
		return INSN_INDIRECT_JUMP;
	default:
		return INSN_OTHER;
	}
}

enum insn_class classify(const uint8_t *code, size_t size)
{
	const uint8_t *end = code + size;

	while (code < end && is_prefix(*code))
		code++;
	if (code == end)
		return INSN_OTHER;
	switch (*code) {
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3: /* the loops and jrcxz */
		return INSN_CONDITIONAL;
	case 0xe9:
	case 0xeb:
		return INSN_JUMP;
	case 0xe8:
		return INSN_CALL;
	case 0xc2:
	case 0xc3:
		return INSN_RETURN;
	case 0x0f:
		return classify_two_byte(code[1]);
	case 0xff:
		return classify_group_5(code[1]);
	default:
		return INSN_OTHER;
	}
}
