#include "decoder/profile/cycle_bins.h"

#include <string.h>

/* Returns NULL on allocation failure. */
static histogram *large_bins(struct cycle_bins *bins)
{
	return bins->large ? bins->large : (bins->large = calloc(1, sizeof(*bins->large)));
}

bool cycle_bins_insert(struct cycle_bins *bins, uint64_t cycles, uint64_t count)
{
	const size_t at = vec_rank(&bins->small, cycles, cycles);
	const bool is_full = at && bins->small.items[at - 1].cycles == cycles;

	if (is_full || cycles > UINT32_MAX || count > UINT32_MAX)
		return large_bins(bins) && histogram_add(bins->large, cycles, count);
	if (!vec_reserve(&bins->small, 1))
		return false;
	memmove(&bins->small.items[at + 1], &bins->small.items[at],
		(bins->small.count++ - at) * sizeof(struct cycle_bin));
	bins->small.items[at] = (struct cycle_bin){ (uint32_t)cycles, (uint32_t)count };
	return true;
}

bool cycle_bins_add_all(struct cycle_bins *sum, const struct cycle_bins *bins)
{
	vec_each(bin, &bins->small)
		if (!cycle_bins_add(sum, bin->cycles, bin->count))
			return false;
	return !bins->large || (large_bins(sum) && histogram_add_all(sum->large, bins->large));
}

bool histogram_add_cycles(histogram *sum, const struct cycle_bins *bins)
{
	vec_each(bin, &bins->small)
		if (!histogram_add(sum, bin->cycles, bin->count))
			return false;
	return !bins->large || histogram_add_all(sum, bins->large);
}

void cycle_bins_free(struct cycle_bins *bins)
{
	vec_free(&bins->small);
	if (bins->large)
		vec_free(bins->large);
	free(bins->large);
	bins->large = NULL;
}
