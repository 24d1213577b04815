#include "decoder/profile/keys.h"

#include <support/pages.h>

static bool grow(struct keys *keys)
{
	const size_t size = keys->slots ? (keys->mask + 1) * 2 : 256;
	const struct keys grown = { calloc(size, sizeof(struct key_slot)), size - 1, keys->count };

	if (!grown.slots)
		return false;
	pages_prefer_huge(grown.slots, size * sizeof(struct key_slot));
	for (size_t i = 0; keys->slots && i <= keys->mask; i++)
		if (keys->slots[i].number)
			*keys_probe(&grown, &keys->slots[i].key) = keys->slots[i];
	free(keys->slots);
	*keys = grown;
	return true;
}

bool keys_add(struct keys *keys, struct key key)
{
	if ((!keys->slots || keys->count * 2 > keys->mask) && !grow(keys))
		return false;
	*keys_probe(keys, &key) = (struct key_slot){ key, ++keys->count };
	return true;
}

void keys_free(struct keys *keys)
{
	free(keys->slots);
	*keys = (struct keys){ 0 };
}
