#include <support/map.h>

#include <support/pages.h>

#include <stdlib.h>

static bool grow(struct map *map)
{
	const size_t size = map->slots ? (map->mask + 1) * 2 : 64;
	const struct map grown = { calloc(size, sizeof(struct map_slot)), size - 1, map->count };

	if (!grown.slots)
		return false;
	pages_prefer_huge(grown.slots, size * sizeof(struct map_slot));
	for (size_t i = 0; map->slots && i <= map->mask; i++) {
		const struct map_slot *slot = &map->slots[i];

		if (slot->value)
			*map_probe(&grown, slot->a, slot->b) = *slot;
	}
	free(map->slots);
	*map = grown;
	return true;
}

bool map_put(struct map *map, uint64_t a, uint64_t b, uint64_t value)
{
	struct map_slot *slot;

	if ((!map->slots || map->count * 2 > map->mask) && !grow(map))
		return false;
	slot = map_probe(map, a, b);
	map->count += !slot->value;
	*slot = (struct map_slot){ a, b, value };
	return true;
}

void map_free(struct map *map)
{
	free(map->slots);
	*map = (struct map){ 0 };
}

uint64_t hash_text(const char *text)
{
	uint64_t hash = 0;

	for (; *text; text++)
		hash = hash_pair(hash, (uint8_t)*text);
	return hash;
}
