/*
 * Many histograms in one map. Each histogram belongs to a numbered owner, such as a branch or a
 * loop, and counts how often each value occurred.
 */
#ifndef DECODER_BASE_HISTOGRAM_H
#define DECODER_BASE_HISTOGRAM_H

#include <support/map.h>
#include <support/vec.h>

/* Adds `count` occurrences of a value. Returns false on allocation failure. */
static inline bool histogram_add(struct map *histogram, uint64_t owner, uint64_t value,
				 uint64_t count)
{
	struct map_slot *slot = histogram->slots ? map_probe(histogram, owner, value) : NULL;

	if (!slot || !slot->value)
		return map_put(histogram, owner, value, count);
	slot->value += count;
	return true;
}

/*
 * Adds each owner's histogram to the histogram of `groups[owner]` in `sum`. Returns false on
 * allocation failure.
 */
bool histogram_regroup(const struct map *histogram, const size_t *groups, struct map *sum);

/* In each bin, `a` is the owner, `b` is the value, and `value` is the number of occurrences. */
typedef VEC(struct map_slot) histogram_bins;

/* Lists the bins, sorted by owner and then by value. Returns false on allocation failure. */
bool histogram_sort(const struct map *histogram, histogram_bins *bins);

/*
 * Like histogram_sort, but a bin's owner becomes `groups[owner]`, which is below `group_count`. A
 * group may then have several bins with one value.
 */
bool histogram_sort_groups(const struct map *histogram, const size_t *groups, size_t group_count,
			   histogram_bins *bins);

/* A summary of one owner's bins. */
struct spread {
	size_t bin_count;
	uint64_t total;
	double median;
};

/* Summarizes the histogram whose bins begin at index `first`. */
struct spread histogram_spread(const histogram_bins *bins, size_t first);

#endif
