/* Instruction lengths and branch kinds, as Intel PT classes them. */
#ifndef DECODER_IMAGE_INSN_H
#define DECODER_IMAGE_INSN_H

#include "decoder/image/address_space.h"
#include "decoder/x86/decode.h"

#include <btplug/history.h>

/* Copies the bytes at an address, across mappings, and returns how many there are. */
size_t insn_fetch(const struct bt_space *space, uint64_t address, uint8_t *bytes, size_t size);

/* The instruction at an address. Where there is none, a byte is taken for one. */
struct bt_insn insn_or_byte(const struct bt_space *space, uint64_t address, bool is_32bit);

/* From one instruction of a run to the next. */
static inline uint64_t next_address(const struct bt_space *space, const struct bt_item *run,
				    uint64_t address)
{
	return address + insn_or_byte(space, address, bt_item_has(run, BT_32BIT)).size;
}

/* A basic block: the instructions from an address up to the first branch. */
struct block {
	uint64_t last;         /* the branch, or where the scan stopped */
	uint32_t insns;        /* the branch included */
	struct bt_insn branch; /* size 0 if the scan stopped before one */
};

/* Stops before the first instruction at or past `limit`, and where the code fails. */
struct block block_scan(const struct bt_space *space, uint64_t address, uint64_t limit,
			bool is_32bit);

/* The same as block_scan, and faster over much code. */
struct block block_scan_cached(struct insn_cache *cache, const struct bt_space *space,
			       uint64_t address, uint64_t limit, bool is_32bit);

#endif
