#include "decoder/base/key_table.h"

#include <support/slots.h>

static struct key_slot *place(const struct keys *keys, const struct key_slot *slot)
{
	return keys_probe(keys, &slot->key);
}

bool keys_add(struct keys *keys, struct key key)
{
	if ((!keys->slots || keys->count * 2 > keys->mask) && !slots_grow(keys, 256, number, place))
		return false;
	*keys_probe(keys, &key) = (struct key_slot){ key, ++keys->count };
	return true;
}

void keys_free(struct keys *keys)
{
	free(keys->slots);
	*keys = (struct keys){ 0 };
}
