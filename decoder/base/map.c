/* The functions of <support/map.h> that are not inline. */
#include <support/map.h>

#include <support/slots.h>

static struct map_slot *place(const struct map *map, const struct map_slot *slot)
{
	return map_probe(map, slot->a, slot->b);
}

bool map_put(struct map *map, uint64_t a, uint64_t b, uint64_t value)
{
	struct map_slot *slot;

	if ((!map->slots || map->count * 2 > map->mask) && !slots_grow(map, 64, value, place))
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
