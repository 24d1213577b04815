/*
 * A cache of instruction lengths and kinds, which saves most calls to Zydis. Both follow from an
 * instruction's head: the bytes before its displacement and immediates. Programs use few distinct
 * heads, so the cache is a trie of them. It is for 64-bit code, and for use by one thread.
 */
#ifndef DECODER_X86_INSN_CACHE_H
#define DECODER_X86_INSN_CACHE_H

#include <btplug/code.h>
#include <support/vec.h>

#include <string.h>

/* A trie entry is 0 for an unknown head, the index of the next node, or a leaf with these bits. */
enum {
	INSN_LEAF = 1 << 15,
	INSN_LEAF_SIZE = 0xf,
	INSN_LEAF_KIND_SHIFT = 4,
};

/* Zero-initialize to get an empty cache. */
struct insn_cache {
	VEC(struct insn_choice { uint16_t by_byte[UINT8_MAX + 1]; }) choices;
};

/* Returns true for direct branches, whose bytes hold their target. */
static inline bool kind_has_target(enum bt_kind kind)
{
	return kind == BT_KIND_COND || kind == BT_KIND_JUMP || kind == BT_KIND_CALL;
}

/* Remembers an instruction with a head of `head` bytes, unless the cache cannot hold it. */
void insn_cache_add(struct insn_cache *cache, const uint8_t *bytes, size_t head,
		    const struct bt_insn *insn);

/* Returns false on a miss. The cache must not be empty, and 15 bytes must be readable. */
static inline bool insn_cache_find(const struct insn_cache *cache, const uint8_t *bytes,
				   uint64_t address, struct bt_insn *insn)
{
	unsigned next = 0, head = 0;
	int32_t distance;

	do
		next = cache->choices.items[next].by_byte[bytes[head++]];
	while (next && next < INSN_LEAF);
	if (!next)
		return false;
	*insn = (struct bt_insn){ next & INSN_LEAF_SIZE, (next - INSN_LEAF) >> INSN_LEAF_KIND_SHIFT,
				  0 };
	if (!kind_has_target(insn->kind))
		return true;
	memcpy(&distance, bytes + head, sizeof(distance));
	if (insn->size - head == 1)
		distance = (distance & 0x7f) - (distance & 0x80);
	insn->target = address + insn->size + (uint64_t)(int64_t)distance;
	return true;
}

void insn_cache_free(struct insn_cache *cache);

#endif
