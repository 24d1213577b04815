/*
 * A hash table of formatted rows. A history repeats a few rows many times, so the table writer
 * formats each row once and copies the text from then on. A cached row leaves out the cells that
 * change with each use, such as the time; their positions in the text are its holes. When the cache
 * is full, it is emptied.
 *
 * One thread adds rows. Others may read them meanwhile, if they hold `lock` for reading: a row
 * never changes, and memory moves only while the lock is held for writing.
 */
#ifndef PLUGIN_TEXT_ROW_CACHE_H
#define PLUGIN_TEXT_ROW_CACHE_H

#include "plugin/text/text.h"

#include <support/map.h>

#include <pthread.h>

enum {
	MAX_HOLES = 7,
	/* Text is copied in blocks of this size, so buffers need this much room past their end. */
	COPY_STRIDE = 128,
};

struct row_key {
	uint64_t words[4];
};

/* A slot, which is the size of one processor cache line. */
struct cached_row {
	struct row_key key;
	uint32_t offset; /* of the row's text in row_cache.text */
	uint16_t size;   /* 0 in a free slot; it is stored last */
	uint8_t hole_count;
	uint8_t hole_columns[MAX_HOLES];
	uint16_t hole_offsets[MAX_HOLES];
	uint32_t unused;
};

/* Zero-initialize to get an empty cache. */
struct row_cache {
	struct cached_row *slots;
	size_t mask;
	size_t count;
	struct text text;
	pthread_rwlock_t *lock; /* NULL if no other thread reads the cache */
};

/* Returns the index at which linear probing for a key begins. */
static inline size_t row_cache_first_slot(const struct row_cache *cache, const struct row_key *key)
{
	const uint64_t *words = key->words;

	/*
	 * The upper half of the last word tells threads apart, and the shift alone would lose it.
	 */
	return hash_pair(words[0] + words[3] + (words[3] << 17), words[1] + (words[2] << 13)) &
	       cache->mask;
}

/* Returns the row with this key, or NULL. The cache must have slots. */
static inline const struct cached_row *row_cache_find(const struct row_cache *cache,
						      const struct row_key *key)
{
	const uint64_t *words = key->words;

	for (size_t i = row_cache_first_slot(cache, key);; i++) {
		const struct cached_row *row = &cache->slots[i & cache->mask];
		const uint64_t *kept = row->key.words;

		if (!__atomic_load_n(&row->size, __ATOMIC_ACQUIRE))
			return NULL;
		if (!((kept[0] ^ words[0]) | (kept[1] ^ words[1]) | (kept[2] ^ words[2]) |
		      (kept[3] ^ words[3])))
			return row;
	}
}

/*
 * Stores a new row, whose key and holes the caller has set. Returns NULL if the text is too long or
 * an allocation fails.
 */
const struct cached_row *row_cache_add(struct row_cache *cache, struct cached_row row,
				       const struct text *text);
void row_cache_free(struct row_cache *cache);

#endif
