#include "decoder/image/insn.h"

#include "decoder/x86/disassembler.h"

#include <support/util.h>

size_t insn_fetch(const struct bt_space *space, uint64_t address, uint8_t *bytes, size_t size)
{
	size_t done = 0;

	while (done < size) {
		const struct reader code = space_code(space, address + done);
		const size_t part = MIN(code.left, size - done);

		if (!part)
			break;
		memcpy(bytes + done, code.at, part);
		done += part;
	}
	return done;
}

/* `code` is the rest of the mapping. Near its end, the instruction may continue in the next one. */
static bool decode(struct insn_cache *cache, const struct bt_space *space, struct reader code,
		   uint64_t address, bool is_32bit, struct bt_insn *insn)
{

	uint8_t bytes[MAX_INSN_SIZE];

	if (code.left < sizeof(bytes))
		code = reader_of(bytes, insn_fetch(space, address, bytes, sizeof(bytes)));
	return x86_decode(cache, code, address, is_32bit, insn);
}

bool bt_space_insn(const struct bt_space *space, uint64_t address, bool is_32bit,
		   struct bt_insn *insn)
{
	return decode(NULL, space, space_code(space, address), address, is_32bit, insn);
}

struct block block_scan_cached(struct insn_cache *cache, const struct bt_space *space,
			       uint64_t address, uint64_t limit, bool is_32bit)
{
	struct block block = { .last = address };
	struct reader code = reader_of(NULL, 0);
	struct bt_insn insn;

	if (is_32bit)
		cache = NULL;
	while (block.last < limit) {
		if (!code.left)
			code = space_code(space, block.last);
		if (!(cache && cache->choices.count && code.left >= MAX_INSN_SIZE &&
		      insn_cache_find(cache, code.at, block.last, &insn)) &&
		    !decode(cache, space, code, block.last, is_32bit, &insn))
			break;
		block.insns++;
		if (insn.kind != BT_KIND_UNKNOWN) {
			block.branch = insn;
			break;
		}
		read_bytes(&code, insn.size);
		block.last += insn.size;
	}
	return block;
}

struct bt_insn insn_or_byte(const struct bt_space *space, uint64_t address, bool is_32bit)
{
	struct bt_insn insn;

	return bt_space_insn(space, address, is_32bit, &insn) ? insn
							      : (struct bt_insn){ .size = 1 };
}

struct block block_scan(const struct bt_space *space, uint64_t address, uint64_t limit,
			bool is_32bit)
{
	return block_scan_cached(NULL, space, address, limit, is_32bit);
}

const char *bt_disassemble(struct bt_disassembler *disassembler, const struct bt_space *space,
			   uint64_t address, bool is_32bit)
{
	uint8_t bytes[MAX_INSN_SIZE];
	struct bt_insn insn;
	struct reader code;

	if (!bt_space_insn(space, address, is_32bit, &insn))
		return NULL;
	code = reader_of(bytes, insn_fetch(space, address, bytes, insn.size));
	return x86_disassemble(disassembler, code, address, is_32bit);
}
