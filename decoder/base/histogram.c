#include "decoder/base/histogram.h"

bool histogram_insert(histogram *bins, struct histogram_bin bin)
{
	const size_t at = vec_rank(bins, value, bin.value);

	if (!vec_reserve(bins, 1))
		return false;
	memmove(&bins->items[at + 1], &bins->items[at], (bins->count++ - at) * sizeof(bin));
	bins->items[at] = bin;
	return true;
}

bool histogram_add_all(histogram *sum, const histogram *bins)
{
	vec_each(bin, bins)
		if (!histogram_add(sum, bin->value, bin->count))
			return false;
	return true;
}

uint64_t histogram_total(const histogram *bins)
{
	uint64_t total = 0;

	vec_each(bin, bins)
		total += bin->count;
	return total;
}

static double value_at(const struct histogram_bin *bin, uint64_t rank)
{
	for (; rank >= bin->count; bin++)
		rank -= bin->count;
	return (double)bin->value;
}

double histogram_median(const histogram *bins)
{
	const uint64_t total = histogram_total(bins);

	if (!total)
		return 0;
	return (value_at(bins->items, (total - 1) / 2) + value_at(bins->items, total / 2)) / 2;
}
