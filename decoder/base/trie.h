/*
 * Sequences that share their beginnings, as a tree. Each is known by a number,
 * and the empty one by 0. All zeroes is a trie that has only that.
 */
#ifndef DECODER_BASE_TRIE_H
#define DECODER_BASE_TRIE_H

#include <support/map.h>
#include <support/vec.h>

struct trie {
	VEC(struct trie_node {
		uint64_t parent;
		uint32_t symbol;
		uint32_t length;
	}) nodes;
	struct map children;
};

uint64_t trie_add(struct trie *trie, uint64_t sequence, uint32_t symbol);

/* The sequence with one more symbol; 0 if it has not been added. */
static inline uint64_t trie_find(const struct trie *trie, uint64_t sequence, uint32_t symbol)
{
	return map_get(&trie->children, sequence, symbol);
}

/* The sequence with one more symbol; 0 if memory is short. */
static inline uint64_t trie_extend(struct trie *trie, uint64_t sequence, uint32_t symbol)
{
	const uint64_t known = trie_find(trie, sequence, symbol);

	return known ? known : trie_add(trie, sequence, symbol);
}

static inline uint32_t trie_length(const struct trie *trie, uint64_t sequence)
{
	return sequence ? trie->nodes.items[sequence - 1].length : 0;
}

void trie_sequence(const struct trie *trie, uint64_t sequence, uint32_t *symbols);
void trie_free(struct trie *trie);

#endif
