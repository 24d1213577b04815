/* Remembers what is known of each branch that a call stack has had to ask about. */
#ifndef DECODER_CALLSTACK_EDGE_CACHE_H
#define DECODER_CALLSTACK_EDGE_CACHE_H

#include "decoder/image/branch_class.h"

enum {
	EDGE_CACHE_SIZE = 2048
};

/* A direct-mapped cache. Zero-initialize to get an empty one. */
struct edge_cache {
	struct cached_edge {
		const struct bt_space *space;
		uint64_t from;
		uint64_t to;
		enum edge edge;
	} slots[EDGE_CACHE_SIZE];
};

static inline enum edge edge_of(struct edge_cache *cache, const struct bt_space *space,
				uint64_t from, uint64_t to)
{
	struct cached_edge *slot = &cache->slots[hash_pair(from, to) % EDGE_CACHE_SIZE];

	if (slot->from != from || slot->to != to || slot->space != space)
		*slot = (struct cached_edge){ space, from, to, edge_classify(space, from, to) };
	return slot->edge;
}

#endif
