#include "decoder/diff/key_set.h"

#include <support/slots.h>

enum {
	FIRST_SLOTS = 64
};

/* Returns the slot that has the same key, or else the free slot where that key belongs. */
static struct key_set_slot *place(const struct key_set *set, const struct key_set_slot *wanted)
{
	for (size_t i = wanted->key;; i++) {
		struct key_set_slot *slot = &set->slots[i & set->mask];

		if (slot->key == wanted->key || !slot->key)
			return slot;
	}
}

bool set_add(struct key_set *set, uint64_t key)
{
	struct key_set_slot *slot;

	if (!key)
		return true;
	if ((!set->slots || set->count * 2 > set->mask) &&
	    !slots_grow(set, FIRST_SLOTS, key, place))
		return false;
	slot = place(set, &(struct key_set_slot){ key });
	set->count += !slot->key;
	slot->key = key;
	return true;
}

bool set_has(const struct key_set *set, uint64_t key)
{
	return set->slots && place(set, &(struct key_set_slot){ key })->key;
}

void set_free(struct key_set *set)
{
	free(set->slots);
	*set = (struct key_set){ 0 };
}
