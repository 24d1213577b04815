/* A hash map from a pair of words to a nonzero word. Zero-initialize to get an empty map. */
#ifndef SUPPORT_MAP_H
#define SUPPORT_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_slot {
	uint64_t a;
	uint64_t b;
	uint64_t value; /* 0 in a free slot, so 0 cannot be stored */
};

struct map {
	struct map_slot *slots;
	size_t mask;
	size_t count;
};

static inline uint64_t hash_pair(uint64_t a, uint64_t b)
{
	const uint64_t mixed = (a + b * 0xc2b2ae3d27d4eb4fU) * 0x9e3779b97f4a7c15U;

	return mixed >> 32 | mixed << 32;
}

uint64_t hash_text(const char *text);

static inline struct map_slot *map_probe(const struct map *map, uint64_t a, uint64_t b)
{
	for (size_t i = hash_pair(a, b);; i++) {
		struct map_slot *slot = &map->slots[i & map->mask];

		if ((slot->a == a && slot->b == b) || !slot->value)
			return slot;
	}
}

/* Returns the value for a key, or 0 if the key is absent. */
static inline uint64_t map_get(const struct map *map, uint64_t a, uint64_t b)
{
	return map->slots ? map_probe(map, a, b)->value : 0;
}

/* Adds or replaces a value, which must not be 0. Returns false on allocation failure. */
bool map_put(struct map *map, uint64_t a, uint64_t b, uint64_t value);

/* Frees the slots, and leaves an empty map that can be used again. */
void map_free(struct map *map);

#endif
