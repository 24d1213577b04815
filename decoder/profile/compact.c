#include "decoder/profile/compact.h"

#include "decoder/base/histogram.h"

static struct key key_of_places(const struct run_count *entry)
{
	const struct bt_item *item = &entry->item;
	const uint64_t addresses[] = { item->start, item->from, item->to };
	uint64_t rest = hash_pair(item_shape(item), item->insns);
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

static void add_entry(struct run_count *sum, const struct run_count *entry)
{
	sum->count += entry->count;
	for (size_t i = 0; i < ARRAY_SIZE(sum->speculation); i++)
		sum->speculation[i] += entry->speculation[i];
	sum->judged += entry->judged;
	sum->mispredicted += entry->mispredicted;
	sum->aborted += entry->aborted;
	sum->led_astray += entry->led_astray;
	bt_cost_add(&sum->cost, &entry->cost);
}

/* Merges entries that have the same places, and stores each entry's new index in `moved_to`. */
static bool join_entries(struct run_counts *counts, size_t *moved_to)
{
	struct run_count *all = counts->all.items;
	struct key_table places = { 0 };
	bool ok = true;

	for (size_t i = 0; ok && i < counts->all.count; i++) {
		const struct key key = key_of_places(&all[i]);
		const size_t known = key_table_find(&places, &key);

		moved_to[i] = known ? known - 1 : places.count;
		if (known)
			add_entry(&all[moved_to[i]], &all[i]);
		else if ((ok = key_table_add(&places, key)))
			all[moved_to[i]] = all[i];
	}
	counts->all.count = places.count;
	key_table_free(&places);
	return ok;
}

bool run_counts_compact(struct run_counts *counts)
{
	size_t *moved_to = calloc(counts->all.count + 1, sizeof(*moved_to));
	struct map cycles = { 0 };
	bool ok;

	key_table_free(&counts->keys);
	ok = moved_to && join_entries(counts, moved_to) &&
	     histogram_regroup(&counts->cycles, moved_to, &cycles);
	map_free(&counts->cycles);
	counts->cycles = cycles;
	counts->unkeyed = counts->all.count;
	free(moved_to);
	return ok;
}
