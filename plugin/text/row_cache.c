#include "plugin/text/row_cache.h"

#include <support/slots.h>

enum {
	FIRST_SIZE = 1 << 10,
	SPARSE_SIZE = 1 << 15,
	MAX_ROWS = 1 << 18,
	MAX_TEXT = 48 << 20,
};

static struct cached_row *slot_for(const struct row_cache *cache, const struct cached_row *row)
{
	return row_cache_slot(cache, &row->key);
}

/* A small table is kept sparse, because collisions cost more than the memory does. */
static bool is_crowded(const struct row_cache *cache)
{
	return cache->count * (cache->mask < SPARSE_SIZE ? 8 : 2) > cache->mask;
}

const struct cached_row *row_cache_add(struct row_cache *cache, struct cached_row row,
				       const struct text *text)
{
	struct cached_row *slot;

	if (cache->count >= MAX_ROWS || cache->text.bytes.count >= MAX_TEXT)
		row_cache_free(cache);
	if (text->bytes.count > UINT16_MAX ||
	    ((!cache->slots || is_crowded(cache)) &&
	     !slots_grow(cache, FIRST_SIZE, size, slot_for)) ||
	    !text_room(&cache->text, text->bytes.count + COPY_STRIDE))
		return NULL;
	row.offset = (uint32_t)cache->text.bytes.count;
	row.size = (uint16_t)text->bytes.count;
	text_add_bytes(&cache->text, text->bytes.items, row.size);
	slot = row_cache_slot(cache, &row.key);
	cache->count += !slot->size;
	*slot = row;
	return slot;
}

void row_cache_free(struct row_cache *cache)
{
	free(cache->slots);
	text_free(&cache->text);
	*cache = (struct row_cache){ 0 };
}
