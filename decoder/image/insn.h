/* Reads instructions and basic blocks from an address space. decoder/x86/ decodes the bytes. */
#ifndef DECODER_IMAGE_INSN_H
#define DECODER_IMAGE_INSN_H

#include "decoder/image/address_space.h"
#include "decoder/x86/decode.h"

#include <btplug/history.h>

/* Copies up to `size` bytes from an address, across mappings. Returns how many were copied. */
size_t insn_fetch(const struct bt_space *space, uint64_t address, uint8_t *bytes, size_t size);

/* Returns the instruction at an address, or a one-byte non-branch if nothing decodes there. */
struct bt_insn insn_or_byte(const struct bt_space *space, uint64_t address, bool is_32bit);

/* Returns the address of the instruction after the one at `address`, within a run. */
static inline uint64_t next_address(const struct bt_space *space, const struct bt_item *run,
				    uint64_t address)
{
	return address + insn_or_byte(space, address, bt_item_has(run, BT_32BIT)).size;
}

/* A basic block: the instructions from an address up to the first branch. */
struct block {
	uint64_t last;         /* the branch, or where the scan stopped */
	uint32_t insns;        /* including the branch */
	struct bt_insn branch; /* its size is 0 if the scan stopped before a branch */
};

/* Scans to the first branch. Stops early at `limit`, or where the code is missing or invalid. */
struct block block_scan(const struct bt_space *space, uint64_t address, uint64_t limit,
			bool is_32bit);

/* Like block_scan, but uses a cache, which is faster when much code is scanned. */
struct block block_scan_cached(struct insn_cache *cache, const struct bt_space *space,
			       uint64_t address, uint64_t limit, bool is_32bit);

#endif
