#include "decoder/profile/compact.h"

static struct key key_of_places(const struct run_count *entry)
{
	const struct counted_item *item = &entry->item;
	const uint64_t addresses[] = { item->start, item->from, item->to };
	uint64_t rest = hash_pair(item_shape(*item), item->insns);
	struct key key;

	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++) {
		const struct bt_place place = bt_place_at(entry->space, addresses[i]);

		key.words[i] = place.link_address;
		rest = hash_pair(rest, (uintptr_t)place.binary);
	}
	key.words[ARRAY_SIZE(addresses)] =
		hash_pair(rest, entry->comm ? hash_text(entry->comm) : 0);
	return key;
}

bool run_counts_compact(struct run_counts *counts)
{
	struct run_count *all = counts->all.items;
	struct key_table places = { 0 };
	bool ok = true;

	key_table_free(&counts->keys);
	/* After a failure, this only frees the remaining entries. */
	for (size_t i = 0; i < counts->all.count; i++) {
		const struct key key = key_of_places(&all[i]);
		const size_t known = key_table_find(&places, &key);

		ok = ok && (known ? run_count_add(&all[known - 1], &all[i])
				  : key_table_add(&places, key));
		if (ok && !known)
			all[places.count - 1] = all[i];
		else
			run_count_free(&all[i]);
	}
	counts->unkeyed = counts->all.count = places.count;
	key_table_free(&places);
	return ok;
}
