#include "plugin/text/row_cache.h"

#include <support/pages.h>

enum {
	FIRST_SIZE = 1 << 10,
	SPARSE_SIZE = 1 << 15,
	MAX_ROWS = 1 << 18,
	MAX_TEXT = 48 << 20,
};

static void free_slots(const struct row_cache *cache)
{
	pages_free(cache->slots, (cache->mask + 1) * sizeof(struct kept_row));
}

static bool grow(struct row_cache *cache)
{
	const size_t size = cache->slots ? 2 * (cache->mask + 1) : FIRST_SIZE;
	struct row_cache grown = { pages_alloc(size * sizeof(struct kept_row)), size - 1,
				   cache->count, cache->text };

	if (!grown.slots)
		return false;
	for (size_t i = 0; cache->slots && i <= cache->mask; i++)
		if (cache->slots[i].size)
			*row_cache_slot(&grown, &cache->slots[i].key) = cache->slots[i];
	free_slots(cache);
	*cache = grown;
	return true;
}

/* While it is small, a collision costs more than the room does. */
static bool is_crowded(const struct row_cache *cache)
{
	return cache->count * (cache->mask < SPARSE_SIZE ? 8 : 2) > cache->mask;
}

const struct kept_row *row_cache_add(struct row_cache *cache, struct kept_row row,
				     const struct text *text)
{
	struct kept_row *slot;

	if (cache->count >= MAX_ROWS || cache->text.bytes.count >= MAX_TEXT)
		row_cache_free(cache);
	if (text->bytes.count > UINT16_MAX ||
	    ((!cache->slots || is_crowded(cache)) && !grow(cache)) ||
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
	free_slots(cache);
	text_free(&cache->text);
	*cache = (struct row_cache){ 0 };
}
