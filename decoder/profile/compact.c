#include "decoder/profile/compact.h"

#include "decoder/base/histogram.h"

static struct key key_of_places(const struct tally *tally)
{
	const struct bt_item *item = &tally->item;
	const uint64_t addresses[] = { item->start, item->from, item->to };
	uint64_t rest = hash_pair(tally_shape(item), item->insns);
	struct key key;

	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++) {
		const struct bt_place place = bt_place_at(tally->space, addresses[i]);

		key.words[i] = place.link_address;
		rest = hash_pair(rest, (uintptr_t)place.binary);
	}
	key.words[ARRAY_SIZE(addresses)] =
		hash_pair(rest, tally->comm ? hash_text(tally->comm) : 0);
	return key;
}

static void add_tally(struct tally *sum, const struct tally *tally)
{
	sum->count += tally->count;
	for (size_t i = 0; i < ARRAY_SIZE(sum->speculation); i++)
		sum->speculation[i] += tally->speculation[i];
	sum->judged += tally->judged;
	sum->mispredicted += tally->mispredicted;
	sum->aborted += tally->aborted;
	sum->led_astray += tally->led_astray;
	bt_cost_add(&sum->cost, &tally->cost);
}

/* Leaves in `moved_to` where each has gone. */
static bool join_tallies(struct tallies *tallies, size_t *moved_to)
{
	struct tally *all = tallies->all.items;
	struct key_table places = { 0 };
	bool ok = true;

	for (size_t i = 0; ok && i < tallies->all.count; i++) {
		const struct key key = key_of_places(&all[i]);
		const size_t known = key_table_find(&places, &key);

		moved_to[i] = known ? known - 1 : places.count;
		if (known)
			add_tally(&all[moved_to[i]], &all[i]);
		else if ((ok = key_table_add(&places, key)))
			all[moved_to[i]] = all[i];
	}
	tallies->all.count = places.count;
	key_table_free(&places);
	return ok;
}

bool tallies_compact(struct tallies *tallies)
{
	size_t *moved_to = calloc(tallies->all.count + 1, sizeof(*moved_to));
	struct map cycles = { 0 };
	bool ok;

	key_table_free(&tallies->keys);
	ok = moved_to && join_tallies(tallies, moved_to) &&
	     histogram_regroup(&tallies->cycles, moved_to, &cycles);
	map_free(&tallies->cycles);
	tallies->cycles = cycles;
	tallies->unkeyed = tallies->all.count;
	free(moved_to);
	return ok;
}
