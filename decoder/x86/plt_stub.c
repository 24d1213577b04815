#include "decoder/x86/plt_stub.h"

static bool skip_opcode(struct reader *code, const char *opcode)
{
	const size_t size = strlen(opcode);

	return code->left >= size && !memcmp(code->at, opcode, size) && read_bytes(code, size);
}

/*
 * A 64-bit entry is an optional endbr64, mold's optional mov to r11d, an optional bnd prefix, and
 * then jmp *slot(%rip). With retpolines, it has mov slot(%rip), %r11 in place of the jump.
 */
static bool skip_to_slot_64(struct reader *code)
{
	skip_opcode(code, "\xf3\x0f\x1e\xfa");
	if (skip_opcode(code, "\x41\xbb"))
		read_u32(code);
	skip_opcode(code, "\xf2");
	return skip_opcode(code, "\xff\x25") || skip_opcode(code, "\x4c\x8b\x1d");
}

/* A 32-bit entry is an optional endbr32, then jmp *slot, or jmp *slot(%ebx) with the GOT in ebx. */
static bool skip_to_slot_32(struct reader *code, bool *is_got_relative)
{
	skip_opcode(code, "\xf3\x0f\x1e\xfb");
	*is_got_relative = skip_opcode(code, "\xff\xa3");
	return *is_got_relative || skip_opcode(code, "\xff\x25");
}

bool plt_stub_parse(struct reader code, uint64_t address, bool is_32bit, struct plt_stub *stub)
{
	const size_t size = code.left;
	uint64_t operand;

	*stub = (struct plt_stub){ 0 };
	if (is_32bit ? !skip_to_slot_32(&code, &stub->is_got_relative) : !skip_to_slot_64(&code))
		return false;
	operand = (uint64_t)(int64_t)read_i32(&code);
	stub->end = address + size - code.left;
	stub->slot = is_32bit ? (uint32_t)operand : stub->end + operand;
	return true;
}
