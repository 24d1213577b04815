#include "decoder/base/histogram.h"

#include <support/util.h>

bool histogram_regroup(const struct map *histogram, const size_t *groups, struct map *sum)
{
	for (size_t i = 0; histogram->slots && i <= histogram->mask; i++) {
		const struct map_slot *bin = &histogram->slots[i];

		if (bin->value && !histogram_add(sum, groups[bin->a], bin->b, bin->value))
			return false;
	}
	return true;
}

static int by_owner_then_value(const void *left, const void *right)
{
	const struct map_slot *a = left, *b = right;

	return a->a != b->a ? COMPARE(a->a, b->a) : COMPARE(a->b, b->b);
}

bool histogram_sort(const struct map *histogram, histogram_bins *bins)
{
	for (size_t i = 0; histogram->slots && i <= histogram->mask; i++)
		if (histogram->slots[i].value && !vec_push(bins, histogram->slots[i]))
			return false;
	vec_sort(bins, by_owner_then_value);
	return true;
}

/* A counting sort by group leaves only each group's few bins to be compared. */
bool histogram_sort_groups(const struct map *histogram, const size_t *groups, size_t group_count,
			   histogram_bins *bins)
{
	const struct map_slot *slots = histogram->slots;
	size_t *starts = calloc(group_count + 1, sizeof(*starts));

	if (!starts || !vec_reserve(bins, histogram->count + 1)) {
		free(starts);
		return false;
	}
	for (size_t i = 0; slots && i <= histogram->mask; i++)
		if (slots[i].value)
			starts[groups[slots[i].a]]++;
	for (size_t i = 0; i < group_count; i++)
		starts[i + 1] += starts[i];
	for (size_t i = 0; slots && i <= histogram->mask; i++)
		if (slots[i].value)
			bins->items[--starts[groups[slots[i].a]]] =
				(struct map_slot){ groups[slots[i].a], slots[i].b, slots[i].value };
	for (size_t i = 0; i < group_count; i++)
		qsort(bins->items + starts[i], starts[i + 1] - starts[i], sizeof(*bins->items),
		      by_owner_then_value);
	bins->count = starts[group_count];
	free(starts);
	return true;
}

static double value_at(const struct map_slot *bin, uint64_t rank)
{
	for (; rank >= bin->value; bin++)
		rank -= bin->value;
	return (double)bin->b;
}

struct spread histogram_spread(const histogram_bins *bins, size_t first)
{
	const struct map_slot *own = &bins->items[first];
	struct spread spread = { 0 };

	while (first + spread.bin_count < bins->count && own[spread.bin_count].a == own->a)
		spread.total += own[spread.bin_count++].value;
	spread.median =
		(value_at(own, (spread.total - 1) / 2) + value_at(own, spread.total / 2)) / 2;
	return spread;
}
