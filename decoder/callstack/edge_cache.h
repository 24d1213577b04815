/* Remembers what is known of each branch that a call stack has had to ask about. */
#ifndef DECODER_CALLSTACK_EDGE_CACHE_H
#define DECODER_CALLSTACK_EDGE_CACHE_H

#include "decoder/callstack/idiom.h"

#include <support/util.h>

enum {
	EDGE_CACHE_SIZE = 2048
};

/* A direct-mapped cache. Zero-initialize to get an empty one. */
struct edge_cache {
	struct cached_edge {
		const struct bt_space *space;
		uint64_t from;
		uint64_t to;
		struct known_edge known;
	} slots[EDGE_CACHE_SIZE];
};

static inline struct known_edge edge_of(struct edge_cache *cache, const struct bt_space *space,
					const struct bt_item *branch)
{
	struct cached_edge *slot =
		&cache->slots[hash_pair(branch->from, branch->to) % EDGE_CACHE_SIZE];

	if (unlikely(slot->from != branch->from || slot->to != branch->to || slot->space != space))
		*slot = (struct cached_edge){ space, branch->from, branch->to,
					      edge_examine(space, branch) };
	return slot->known;
}

#endif
