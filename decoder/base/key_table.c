#include "decoder/base/key_table.h"

#include <support/slots.h>

static struct key_slot *place(const struct key_table *keys, const struct key_slot *slot)
{
	return key_table_probe(keys, &slot->key);
}

bool key_table_put(struct key_table *keys, struct key key, size_t number)
{
	if ((!keys->slots || keys->count * 2 > keys->mask) && !slots_grow(keys, 256, number, place))
		return false;
	*key_table_probe(keys, &key) = (struct key_slot){ key, number };
	keys->count++;
	return true;
}

void key_table_free(struct key_table *keys)
{
	free(keys->slots);
	*keys = (struct key_table){ 0 };
}
