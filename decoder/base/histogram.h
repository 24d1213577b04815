/* How often each of many owners, known by number, had each value. */
#ifndef DECODER_BASE_HISTOGRAM_H
#define DECODER_BASE_HISTOGRAM_H

#include <support/map.h>
#include <support/vec.h>

/* False if memory is short. */
static inline bool histogram_add(struct map *histogram, uint64_t owner, uint64_t value,
				 uint64_t count)
{
	struct map_slot *slot = histogram->slots ? map_probe(histogram, owner, value) : NULL;

	if (!slot || !slot->value)
		return map_put(histogram, owner, value, count);
	slot->value += count;
	return true;
}

/* Adds each owner's values to those of `groups[owner]` in `sum`. False if memory is short. */
bool histogram_regroup(const struct map *histogram, const size_t *groups, struct map *sum);

/* `a` is the owner, `b` the value, and `value` how often. */
typedef VEC(struct map_slot) histogram_bins;

/* By owner, then by value. False if memory is short. */
bool histogram_sort(const struct map *histogram, histogram_bins *bins);

/* One owner's bins. */
struct spread {
	size_t bin_count;
	uint64_t total;
	double median;
};

/* Of the owner whose bins begin at `first`. */
struct spread histogram_spread(const histogram_bins *bins, size_t first);

#endif
