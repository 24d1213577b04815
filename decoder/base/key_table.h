/*
 * A hash table that numbers four-word keys from 1, in the order in which they are added.
 * Zero-initialize to get an empty table.
 */
#ifndef DECODER_BASE_KEY_TABLE_H
#define DECODER_BASE_KEY_TABLE_H

#include <support/map.h>
#include <support/util.h>
#include <support/vec.h>

struct key {
	uint64_t words[4];
};

struct key_table {
	struct key_slot {
		struct key key;
		size_t number; /* from 1; 0 in a free slot */
	} * slots;
	size_t mask;
	size_t count;
};

static inline uint64_t hash_key(const struct key *key)
{
	const uint64_t *words = key->words;

	return hash_pair(hash_pair(words[0], words[1]) + words[2], words[3]);
}

static inline struct key_slot *key_table_probe(const struct key_table *keys, const struct key *key)
{
	const uint64_t *words = key->words;

	for (size_t i = hash_key(key);; i++) {
		struct key_slot *slot = &keys->slots[i & keys->mask];
		const uint64_t *kept = slot->key.words;

		if (((kept[0] == words[0]) & (kept[1] == words[1]) & (kept[2] == words[2]) &
		     (kept[3] == words[3])) ||
		    !slot->number)
			return slot;
	}
}

/* Returns the key's number, or 0 if the key is absent. */
static inline size_t key_table_find(const struct key_table *keys, const struct key *key)
{
	return keys->slots ? key_table_probe(keys, key)->number : 0;
}

/* Gives a number above 0 to a key that is absent. Returns false on allocation failure. */
bool key_table_put(struct key_table *keys, struct key key, size_t number);

/* Likewise, with the next number. */
static inline bool key_table_add(struct key_table *keys, struct key key)
{
	return key_table_put(keys, key, keys->count + 1);
}

void key_table_free(struct key_table *keys);

/*
 * Returns the item of `vec` that belongs to a key. For a new key, the last argument is appended to
 * `vec`; otherwise that argument is not evaluated. Returns NULL on allocation failure.
 */
#define keyed_item(keys, vec, key, ...)                                                            \
	({                                                                                         \
		const size_t number_ = key_table_find(keys, &(key));                               \
		likely(number_) ? &(vec)->items[number_ - 1]                                       \
		: vec_push(vec, __VA_ARGS__) && key_table_add(keys, key) ? vec_last(vec)           \
									 : NULL;                   \
	})

#endif
