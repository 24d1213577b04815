#include "decoder/profile/compact.h"

#include <support/slots.h>

enum {
	FIRST_SLOTS = 1 << 16
};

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

static struct place_slot *free_slot(const struct place_table *table, const struct place_slot *moved)
{
	size_t i = moved->hash;

	while (table->slots[i & table->mask].number)
		i++;
	return &table->slots[i & table->mask];
}

/*
 * Returns the number of the entry in the table that has the same places as `entry`. If there is
 * none, the table gives `entry` the next number, and the caller must store it under that number.
 * Returns 0 on allocation failure.
 */
static size_t number_by_place(struct run_counts *counts, const struct run_count *entry)
{
	struct place_table *table = &counts->by_place;
	const struct key key = key_of_places(entry);
	const uint32_t hash = (uint32_t)hash_key(&key);

	if (table->count == UINT32_MAX ||
	    (table->count >= table->mask / 2 && !slots_grow(table, FIRST_SLOTS, number, free_slot)))
		return 0;
	for (size_t i = hash;; i++) {
		struct place_slot *slot = &table->slots[i & table->mask];
		struct key other;

		if (!slot->number) {
			*slot = (struct place_slot){ hash, ++table->count };
			return slot->number;
		}
		if (slot->hash != hash)
			continue;
		other = key_of_places(&counts->all.items[slot->number - 1]);
		if (!memcmp(&key, &other, sizeof(key)))
			return slot->number;
	}
}

bool run_counts_compact(struct run_counts *counts)
{
	struct run_count *all = counts->all.items;
	size_t kept = 0;
	bool ok = true;

	/* After a failure, this only frees the remaining entries. */
	for (size_t i = 0; i < counts->all.count; i++) {
		const size_t number = ok ? number_by_place(counts, &all[i]) : 0;

		if (number > kept) {
			all[kept++] = all[i];
			continue;
		}
		ok = number && run_count_add(&all[number - 1], &all[i]);
		run_count_free(&all[i]);
	}
	counts->all.count = kept;
	return ok;
}

size_t run_counts_add(struct run_counts *counts, const struct run_count *empty)
{
	size_t number;

	if (!vec_reserve(&counts->all, 1))
		return 0;
	number = counts->by_place.count ? number_by_place(counts, empty) : counts->all.count + 1;
	if (number > counts->all.count)
		counts->all.items[counts->all.count++] = *empty;
	return number;
}
