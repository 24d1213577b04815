#include "plugin/text/row_cache.h"

#include <support/slots.h>

enum {
	FIRST_SIZE = 1 << 10,
	SPARSE_SIZE = 1 << 15,
	MAX_ROWS = 1 << 18,
	MAX_TEXT = 48 << 20,
};

static struct cached_row *free_slot_for(const struct row_cache *cache, const struct cached_row *row)
{
	size_t i = row_cache_first_slot(cache, &row->key);

	while (cache->slots[i & cache->mask].size)
		i++;
	return &cache->slots[i & cache->mask];
}

/* A small table is kept sparse, because collisions cost more than the memory does. */
static bool is_crowded(const struct row_cache *cache)
{
	return cache->count * (cache->mask < SPARSE_SIZE ? 8 : 2) > cache->mask;
}

static bool is_full(const struct row_cache *cache)
{
	return cache->count >= MAX_ROWS || cache->text.bytes.count >= MAX_TEXT;
}

static bool make_room(struct row_cache *cache, size_t size)
{
	bool ok;

	if (cache->slots && !is_full(cache) && !is_crowded(cache) &&
	    cache->text.bytes.count + size < cache->text.bytes.capacity)
		return true;
	if (cache->lock)
		pthread_rwlock_wrlock(cache->lock);
	if (is_full(cache))
		row_cache_free(cache);
	ok = ((cache->slots && !is_crowded(cache)) ||
	      slots_grow(cache, FIRST_SIZE, size, free_slot_for)) &&
	     text_room(&cache->text, size);
	if (cache->lock)
		pthread_rwlock_unlock(cache->lock);
	return ok;
}

const struct cached_row *row_cache_add(struct row_cache *cache, struct cached_row row,
				       const struct text *text)
{
	const size_t size = text->bytes.count;
	struct cached_row *slot;

	if (size > UINT16_MAX || !make_room(cache, size + COPY_STRIDE))
		return NULL;
	slot = free_slot_for(cache, &row);
	slot->key = row.key;
	slot->offset = (uint32_t)cache->text.bytes.count;
	slot->hole_count = row.hole_count;
	memcpy(slot->hole_columns, row.hole_columns, sizeof(row.hole_columns));
	memcpy(slot->hole_offsets, row.hole_offsets, sizeof(row.hole_offsets));
	text_add_bytes(&cache->text, text->bytes.items, size);
	__atomic_store_n(&slot->size, (uint16_t)size, __ATOMIC_RELEASE);
	cache->count++;
	return slot;
}

void row_cache_free(struct row_cache *cache)
{
	free(cache->slots);
	text_free(&cache->text);
	*cache = (struct row_cache){ .lock = cache->lock };
}
