/*
 * A trie of sequences of 32-bit symbols. Each sequence is identified by a number, and 0 is the
 * empty sequence. Zero-initialize to get a trie that holds only the empty sequence.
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

/*
 * Adds an extension that trie_find does not know. Returns its number, or 0 on allocation failure.
 */
uint64_t trie_add(struct trie *trie, uint64_t sequence, uint32_t symbol);

/* Returns the number of `sequence` followed by `symbol`, or 0 if that has not been added. */
static inline uint64_t trie_find(const struct trie *trie, uint64_t sequence, uint32_t symbol)
{
	return map_get(&trie->children, sequence, symbol);
}

/* Like trie_find, but adds the extension if it is new. Returns 0 on allocation failure. */
static inline uint64_t trie_extend(struct trie *trie, uint64_t sequence, uint32_t symbol)
{
	const uint64_t known = trie_find(trie, sequence, symbol);

	return known ? known : trie_add(trie, sequence, symbol);
}

static inline uint32_t trie_length(const struct trie *trie, uint64_t sequence)
{
	return sequence ? trie->nodes.items[sequence - 1].length : 0;
}

/* Copies a sequence into `symbols`, which has room for trie_length symbols. */
void trie_sequence(const struct trie *trie, uint64_t sequence, uint32_t *symbols);
void trie_free(struct trie *trie);

#endif
