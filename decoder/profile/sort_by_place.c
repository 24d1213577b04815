#include "decoder/profile/sort_by_place.h"

struct tie_breaker {
	const struct placing *placing;
	int (*compare)(const struct placed *a, const struct placed *b);
};

static int by_binary(const void *left, const void *right)
{
	return bt_place_compare(left, right);
}

/* From the name of each binary to its rank, from 1. */
static bool rank_binaries(const struct placing *placing, struct map *ranks)
{
	VEC(struct bt_place) binaries = { 0 };
	bool ok = true;

	vec_each(placed, &placing->all) {
		const char *binary = placed->place.binary;

		if (ok && !map_get(ranks, (uintptr_t)binary, 0))
			ok = map_put(ranks, (uintptr_t)binary, 0, 1) &&
			     vec_push(&binaries, (struct bt_place){ .binary = binary });
	}
	vec_sort(&binaries, by_binary);
	for (size_t i = 0; ok && i < binaries.count; i++)
		ok = map_put(ranks, (uintptr_t)binaries.items[i].binary, 0, i + 1);
	vec_free(&binaries);
	return ok;
}

static bool sort_by_place(struct placing *placing)
{
	const size_t count = placing->all.count;
	struct map ranks = { 0 };
	bool ok;

	if (!vec_reserve(&placing->order, count))
		return false;
	placing->order.count = count;
	for (size_t i = 0; i < count; i++)
		placing->order.items[i] =
			(struct sort_entry){ placing->all.items[i].place.link_address, i };
	ok = index_sort(placing->order.items, count) && rank_binaries(placing, &ranks);
	vec_each(item, &placing->order)
		item->number =
			map_get(&ranks, (uintptr_t)placing->all.items[item->index].place.binary, 0);
	map_free(&ranks);
	return ok && index_sort(placing->order.items, count);
}

static int break_tie(const void *left, const void *right, void *context)
{
	const struct tie_breaker *breaker = context;
	const struct placed *all = breaker->placing->all.items;
	const struct sort_entry *a = left, *b = right;
	const int order = breaker->compare(&all[a->index], &all[b->index]);

	return order ? order : COMPARE(a->index, b->index);
}

bool placing_sort(struct placing *placing,
		  int (*compare)(const struct placed *a, const struct placed *b))
{
	struct tie_breaker breaker = { placing, compare };
	const struct placed *all = placing->all.items;
	struct sort_entry *order;

	if (!sort_by_place(placing))
		return false;
	order = placing->order.items;
	for (size_t first = 0, past = 1; compare && first < placing->order.count; first = past++) {
		while (past < placing->order.count && order[past].number == order[first].number &&
		       all[order[past].index].place.link_address ==
			       all[order[first].index].place.link_address)
			past++;
		if (past - first > 1)
			qsort_r(order + first, past - first, sizeof(*order), break_tie, &breaker);
	}
	return true;
}

void placing_free(struct placing *placing)
{
	vec_free(&placing->all);
	vec_free(&placing->order);
}
