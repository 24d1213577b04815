/*
 * Counts how often each value occurred, such as the cycles of a block or the trips of a loop. A
 * large program has very many, so it is a small sorted array and not a hash table.
 */
#ifndef DECODER_BASE_HISTOGRAM_H
#define DECODER_BASE_HISTOGRAM_H

#include <support/util.h>
#include <support/vec.h>

#include <stdint.h>

struct histogram_bin {
	uint64_t value;
	uint64_t count;
};

/* Zero-initialize it, and free it with vec_free. It is sorted by value. */
typedef VEC(struct histogram_bin) histogram;

/* The functions that return a bool return false on allocation failure. */

bool histogram_insert(histogram *bins, struct histogram_bin bin);

/* Adds `count` occurrences of a value. */
static inline bool histogram_add(histogram *bins, uint64_t value, uint64_t count)
{
	struct histogram_bin *bin = bins->items;

	/* Unlike vec_rank, this search has no branch on the value, which would be mispredicted. */
	for (size_t left = bins->count; left > 1; left -= left / 2)
		bin += bin[left / 2].value <= value ? left / 2 : 0;
	if (unlikely(!bins->count || bin->value != value))
		return histogram_insert(bins, (struct histogram_bin){ value, count });
	bin->count += count;
	return true;
}

bool histogram_add_all(histogram *sum, const histogram *bins);

uint64_t histogram_total(const histogram *bins);

/* Returns 0 for an empty histogram. */
double histogram_median(const histogram *bins);

#endif
