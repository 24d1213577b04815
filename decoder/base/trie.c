#include "decoder/base/trie.h"

uint64_t trie_add(struct trie *trie, uint64_t sequence, uint32_t symbol)
{
	const struct trie_node node = { sequence, symbol, trie_length(trie, sequence) + 1 };

	return vec_push(&trie->nodes, node) &&
			       map_put(&trie->children, sequence, symbol, trie->nodes.count)
		       ? trie->nodes.count
		       : 0;
}

void trie_sequence(const struct trie *trie, uint64_t sequence, uint32_t *symbols)
{
	for (; sequence; sequence = trie->nodes.items[sequence - 1].parent)
		symbols[trie_length(trie, sequence) - 1] = trie->nodes.items[sequence - 1].symbol;
}

void trie_free(struct trie *trie)
{
	vec_free(&trie->nodes);
	map_free(&trie->children);
}
