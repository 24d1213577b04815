/* Finished rows by key. When it is full it forgets them all. */
#ifndef PLUGIN_TEXT_ROW_CACHE_H
#define PLUGIN_TEXT_ROW_CACHE_H

#include "plugin/text/text.h"

#include <support/map.h>

enum {
	MAX_HOLES = 7,
	COPY_STRIDE = 128, /* text is copied in pieces of this size, so it has as much slack */
};

struct row_key {
	uint64_t words[4];
};

/* One cache line. */
struct cached_row {
	struct row_key key;
	uint32_t offset; /* of its text */
	uint16_t size;   /* 0 in a free slot */
	uint8_t hole_count;
	uint8_t hole_columns[MAX_HOLES];
	uint16_t hole_offsets[MAX_HOLES];
	uint32_t unused;
};

/* All zeroes is an empty one. */
struct row_cache {
	struct cached_row *slots;
	size_t mask;
	size_t count;
	struct text text;
};

/* Where the search for a key begins. */
static inline size_t row_cache_first_slot(const struct row_cache *cache, const struct row_key *key)
{
	const uint64_t *words = key->words;

	return hash_pair(words[0] + (words[3] << 17), words[1] + (words[2] << 13)) & cache->mask;
}

static inline struct cached_row *row_cache_slot(const struct row_cache *cache,
						const struct row_key *key)
{
	const uint64_t *words = key->words;

	for (size_t i = row_cache_first_slot(cache, key);; i++) {
		struct cached_row *row = &cache->slots[i & cache->mask];
		const uint64_t *kept = row->key.words;

		if (!((kept[0] ^ words[0]) | (kept[1] ^ words[1]) | (kept[2] ^ words[2]) |
		      (kept[3] ^ words[3])) ||
		    !row->size)
			return row;
	}
}

/* NULL if there is none. */
static inline const struct cached_row *row_cache_find(const struct row_cache *cache,
						      const struct row_key *key)
{
	const struct cached_row *row = cache->slots ? row_cache_slot(cache, key) : NULL;

	return row && row->size ? row : NULL;
}

/* `row` has its key and holes. NULL if it cannot be kept. */
const struct cached_row *row_cache_add(struct row_cache *cache, struct cached_row row,
				       const struct text *text);
void row_cache_free(struct row_cache *cache);

#endif
