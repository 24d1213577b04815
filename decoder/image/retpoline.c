#include "decoder/image/retpoline.h"

#include "decoder/image/insn.h"

enum {
	OPCODE_REX_W = 0x48,
	OPCODE_RET = 0xc3,
	OPCODE_INT3 = 0xcc,
	OPCODE_CALL = 0xe8,
	OPCODE_JUMP = 0xe9,
	OPCODE_SHORT_JUMP = 0xeb,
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

/* Returns the target of the five-byte call or jump at an address, or 0 if the opcode is another. */
static uint64_t target_of(const struct bt_space *space, uint64_t address, uint8_t opcode)
{
	uint8_t code[RETPOLINE_CALL_SIZE];
	int32_t distance;

	if (insn_fetch(space, address, code, sizeof(code)) != sizeof(code) || code[0] != opcode)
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

/* Returns the outer call that follows a branch, or 0. -mharden-sls puts an int3 between them. */
static uint64_t outer_call_at(const struct bt_space *space, uint64_t next)
{
	uint8_t opcode = 0;

	insn_fetch(space, next, &opcode, 1);
	next += opcode == OPCODE_INT3;
	return has_shape_of_outer_call(space, next, target_of(space, next, OPCODE_CALL)) ? next : 0;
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
	uint8_t code[BEFORE + 1] = { 0 };
	struct retpoline found = { .ret = ret };

	insn_fetch(space, ret - BEFORE, code, sizeof(code));
	if (replaces_return_address(code + BEFORE - 3))
		found.kind = BT_KIND_IND_JUMP;
	else if (drops_return_address(code + BEFORE - 4) && follows_trap(code + BEFORE - 4))
		found.kind = BT_KIND_RET;
	else
		return found;
	found.outer_call = outer_call_at(space, ret + 1);
	found.kind = found.outer_call ? BT_KIND_IND_CALL : found.kind;
	return found;
}

static bool is_in_function(const struct bt_space *space, uint64_t address, const char *name)
{
	const char *own = space_function(space, address).name;

	return own && !strcmp(own, name);
}

struct retpoline retpoline_starting_at(const struct bt_space *space, uint64_t start)
{
	const uint64_t target = target_of(space, start, OPCODE_CALL);
	struct retpoline found = target ? ending_from(space, target) : (struct retpoline){ 0 };

	if (found.kind == BT_KIND_RET && is_in_function(space, start, "__x86_indirect_thunk"))
		found.kind = BT_KIND_IND_JUMP;
	/* A thunk that the program supplies itself, as Linux does, can have any code. */
	else if (!found.kind && is_in_function(space, start, "__x86_return_thunk"))
		found.kind = BT_KIND_RET;
	return found;
}

uint64_t retpoline_call_around(const struct bt_space *space, uint64_t jump)
{
	const uint64_t thunk = target_of(space, jump, OPCODE_JUMP);

	return thunk && retpoline_starting_at(space, thunk).kind
		       ? outer_call_at(space, jump + RETPOLINE_CALL_SIZE)
		       : 0;
}

bool retpoline_has_call(const struct bt_space *space, uint64_t from, uint64_t to)
{
	if (ending_from(space, to).kind)
		return true;
	if (!has_shape_of_outer_call(space, from, to))
		return false;
	for (uint64_t padding = 0; padding < 2; padding++)
		if (retpoline_ending_at(space, from - padding - 1).outer_call == from ||
		    retpoline_call_around(space, from - padding - RETPOLINE_CALL_SIZE) == from)
			return true;
	return false;
}
