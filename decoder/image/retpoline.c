#include "decoder/image/retpoline.h"

#include "decoder/image/insn.h"

enum {
	OPCODE_REX_W = 0x48,
	OPCODE_RET = 0xc3,
	OPCODE_INT3 = 0xcc,
	OPCODE_CALL = 0xe8,
	OPCODE_SHORT_JUMP = 0xeb,
	MAX_RETPOLINE_SIZE = 40,
};

/* Matches mov %reg,(%rsp); ret, after any REX prefix. */
static bool replaces_return_address(const uint8_t *code)
{
	return code[0] == 0x89 && (code[1] & 0xc7) == 0x04 && code[2] == 0x24 &&
	       code[3] == OPCODE_RET;
}

/* Matches lea 8(%rsp),%rsp; ret after its REX prefix, and the same in 32-bit code. */
static bool drops_return_address(const uint8_t *code)
{
	return code[0] == 0x8d && code[1] == 0x64 && code[2] == 0x24 &&
	       (code[3] == 8 || code[3] == 4) && code[4] == OPCODE_RET;
}

/* Returns the retpoline whose inner call leads to an address. */
static struct retpoline ending_from(const struct bt_space *space, uint64_t address)
{
	uint8_t code[6] = { 0 };
	size_t prefix;

	insn_fetch(space, address, code, sizeof(code));
	prefix = (code[0] & ~4) == OPCODE_REX_W;
	if (replaces_return_address(code + prefix))
		return (struct retpoline){ BT_KIND_IND_JUMP, .ret = address + prefix + 3 };
	if (drops_return_address(code + prefix))
		return (struct retpoline){ BT_KIND_RET, .ret = address + prefix + 4 };
	return (struct retpoline){ 0 };
}

/* Returns the target of a direct call at an address, or 0 if there is no such call. */
static uint64_t call_target(const struct bt_space *space, uint64_t address)
{
	uint8_t code[RETPOLINE_CALL_SIZE];
	int32_t distance;

	if (insn_fetch(space, address, code, sizeof(code)) != sizeof(code) ||
	    code[0] != OPCODE_CALL)
		return 0;
	memcpy(&distance, code + 1, sizeof(distance));
	return address + sizeof(code) + (uint64_t)distance;
}

/* Returns true if a call goes a little way back, to code that the jump to the call passed over. */
static bool has_shape_of_outer_call(const struct bt_space *space, uint64_t from, uint64_t to)
{
	uint8_t jump[2];

	return from - to <= MAX_RETPOLINE_SIZE &&
	       insn_fetch(space, to - sizeof(jump), jump, sizeof(jump)) == sizeof(jump) &&
	       jump[0] == OPCODE_SHORT_JUMP && jump[1] == from - to;
}

/* An ordinary function can end in the same lea, but not after the loop that traps speculation. */
static bool follows_trap(const uint8_t *code)
{
	const uint8_t *end = code - (code[-1] == OPCODE_REX_W);

	return end[-2] == OPCODE_SHORT_JUMP && (end[-1] == 0xf9 || end[-1] == 0xfc);
}

struct retpoline retpoline_ending_at(const struct bt_space *space, uint64_t ret)
{
	enum {
		BEFORE = 7
	};
	uint8_t code[BEFORE + 2] = { 0 };
	struct retpoline found = { .ret = ret };
	uint64_t next;

	insn_fetch(space, ret - BEFORE, code, sizeof(code));
	if (replaces_return_address(code + BEFORE - 3))
		found.kind = BT_KIND_IND_JUMP;
	else if (drops_return_address(code + BEFORE - 4) && follows_trap(code + BEFORE - 4))
		found.kind = BT_KIND_RET;
	else
		return found;
	/* -mharden-sls puts an int3 after each ret. */
	next = ret + 1 + (code[BEFORE + 1] == OPCODE_INT3);
	if (has_shape_of_outer_call(space, next, call_target(space, next)))
		return (struct retpoline){ BT_KIND_IND_CALL, ret, next };
	return found;
}

bool retpoline_has_call(const struct bt_space *space, uint64_t from, uint64_t to)
{
	if (ending_from(space, to).kind)
		return true;
	return has_shape_of_outer_call(space, from, to) &&
	       (retpoline_ending_at(space, from - 1).outer_call == from ||
		retpoline_ending_at(space, from - 2).outer_call == from);
}

struct retpoline retpoline_starting_at(const struct bt_space *space, uint64_t start)
{
	const uint64_t target = call_target(space, start);
	const char *name;

	if (target)
		return ending_from(space, target);
	/* A thunk that the program supplies itself, as Linux does, can have any code. */
	name = space_function(space, start).name;
	return (struct retpoline){ .kind = name && !strcmp(name, "__x86_return_thunk")
						   ? BT_KIND_RET
						   : BT_KIND_UNKNOWN };
}
