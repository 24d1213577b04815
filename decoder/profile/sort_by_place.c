#include "decoder/profile/sort_by_place.h"

struct tie_breaker {
	const struct place_sorter *sorter;
	int (*compare)(const struct placed_count *a, const struct placed_count *b);
};

static int by_binary(const void *left, const void *right)
{
	return bt_place_compare(left, right);
}

/* Maps the name of each binary to its position in sorted order, from 1. */
static bool rank_binaries(const struct place_sorter *sorter, struct map *ranks)
{
	VEC(struct bt_place) binaries = { 0 };
	bool ok = true;

	vec_each(placed, &sorter->all) {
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

static bool sort_by_place(struct place_sorter *sorter)
{
	const size_t count = sorter->all.count;
	struct map ranks = { 0 };
	bool ok;

	if (!vec_reserve(&sorter->order, count))
		return false;
	sorter->order.count = count;
	for (size_t i = 0; i < count; i++)
		sorter->order.items[i] =
			(struct sort_entry){ sorter->all.items[i].place.link_address, i };
	ok = index_sort(sorter->order.items, count) && rank_binaries(sorter, &ranks);
	vec_each(item, &sorter->order)
		item->number =
			map_get(&ranks, (uintptr_t)sorter->all.items[item->index].place.binary, 0);
	map_free(&ranks);
	return ok && index_sort(sorter->order.items, count);
}

static int break_tie(const void *left, const void *right, void *context)
{
	const struct tie_breaker *breaker = context;
	const struct placed_count *all = breaker->sorter->all.items;
	const struct sort_entry *a = left, *b = right;
	const int order = breaker->compare(&all[a->index], &all[b->index]);

	return order ? order : COMPARE(a->index, b->index);
}

bool place_sorter_sort(struct place_sorter *sorter,
		       int (*compare)(const struct placed_count *a, const struct placed_count *b))
{
	struct tie_breaker breaker = { sorter, compare };
	const struct placed_count *all = sorter->all.items;
	struct sort_entry *order;

	if (!sort_by_place(sorter))
		return false;
	order = sorter->order.items;
	for (size_t first = 0, past = 1; compare && first < sorter->order.count; first = past++) {
		while (past < sorter->order.count && order[past].number == order[first].number &&
		       all[order[past].index].place.link_address ==
			       all[order[first].index].place.link_address)
			past++;
		if (past - first > 1)
			qsort_r(order + first, past - first, sizeof(*order), break_tie, &breaker);
	}
	return true;
}

void place_sorter_free(struct place_sorter *sorter)
{
	vec_free(&sorter->all);
	vec_free(&sorter->order);
}
