#include "decoder/image/ocaml_exceptions.h"

#include "decoder/image/branch_class.h"
#include "decoder/image/insn.h"

#include <support/util.h>

/* pop N(%r14) restores the previous handler. N depends on the version of OCaml. */
static const uint8_t pop_handler[] = { 0x41, 0x8f, 0x46 };
static const uint8_t pop_and_jump[] = { 0x41, 0x5b, 0x41, 0xff, 0xe3 }; /* through %r11 */

bool ocaml_raises_at(const struct bt_space *space, uint64_t address)
{
	uint8_t code[9] = { 0 };

	insn_fetch(space, address - 6, code, sizeof(code));
	if (code[6] == 0xc3)
		return !memcmp(code + 2, pop_handler, sizeof(pop_handler));
	return !memcmp(code, pop_handler, sizeof(pop_handler)) &&
	       !memcmp(code + 4, pop_and_jump, sizeof(pop_and_jump));
}

bool ocaml_raises_inline(const struct bt_space *space, uint64_t start, uint64_t size)
{
	const struct reader code = space_code(space, start);

	return code.left &&
	       memmem(code.at, MIN(code.left, size), pop_and_jump, sizeof(pop_and_jump));
}

/* Matches lea HANDLER(%rip),%r11; push %r11 in code that is loaded at an address. */
static uint64_t pushed_handler(const uint8_t *code, size_t size, uint64_t address)
{
	int32_t distance;

	if (size < OCAML_TRY_INSN_SIZE + 2 || memcmp(code, "\x4c\x8d\x1d", 3) != 0 ||
	    memcmp(code + OCAML_TRY_INSN_SIZE, "\x41\x53", 2) != 0)
		return 0;
	memcpy(&distance, code + 3, sizeof(distance));
	return distance > 0 ? address + OCAML_TRY_INSN_SIZE + (uint64_t)distance : 0;
}

uint64_t ocaml_handler_of(const struct bt_space *space, uint64_t start)
{
	const struct reader code = space_code(space, start);

	return pushed_handler(code.at, code.left, start);
}

uint64_t ocaml_try_start(const struct bt_space *space, uint64_t handler)
{
	const uint64_t start = space_function(space, handler).start;
	const struct reader code = space_code(space, start);

	for (size_t at = start ? MIN(handler - start, code.left) : 0; at--;)
		if (pushed_handler(code.at + at, code.left - at, start + at) == handler)
			return start + at;
	return 0;
}

bool ocaml_try_covers(const struct bt_space *space, struct ocaml_try try, uint64_t address)
{
	if (address < try.handler)
		return address > try.start;
	if (!in_same_function(space, try.handler, address))
		return false;
	for (uint64_t at = try.start; at < try.handler;) {
		const struct block block = block_scan(space, at, try.handler, false);

		if (!block.branch.size)
			break;
		if (block.branch.kind == BT_KIND_COND && block.branch.target == address)
			return true;
		at = block.last + block.branch.size;
	}
	return false;
}
