#include "plugin/text/row_cache.h"

enum {
	FIRST_SIZE = 1 << 10,
	MAX_ROWS = 1 << 18,
	MAX_TEXT = 48 << 20,
};

static bool grow(struct row_cache *cache)
{
	const size_t size = cache->slots ? 2 * (cache->mask + 1) : FIRST_SIZE;
	struct row_cache grown = { aligned_alloc(sizeof(struct kept_row),
						 size * sizeof(struct kept_row)),
				   size - 1, cache->count, cache->text };

	if (!grown.slots)
		return false;
	memset(grown.slots, 0, size * sizeof(struct kept_row));
	for (size_t i = 0; cache->slots && i <= cache->mask; i++)
		if (cache->slots[i].size)
			*row_cache_slot(&grown, &cache->slots[i].key) = cache->slots[i];
	free(cache->slots);
	*cache = grown;
	return true;
}

const struct kept_row *row_cache_add(struct row_cache *cache, struct kept_row row,
				     const struct text *text)
{
	struct kept_row *slot;

	if (cache->count >= MAX_ROWS || cache->text.bytes.count >= MAX_TEXT)
		row_cache_free(cache);
	if (text->bytes.count > UINT16_MAX ||
	    ((!cache->slots || cache->count * 2 > cache->mask) && !grow(cache)) ||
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
