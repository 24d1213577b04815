/*
 * How often a run took each number of cycles. These are the largest part of a profile while it is
 * being counted, so a bin is half the size of a histogram's. The rare cycles and counts that need
 * over 32 bits go to a histogram.
 */
#ifndef DECODER_PROFILE_CYCLE_BINS_H
#define DECODER_PROFILE_CYCLE_BINS_H

#include "decoder/base/histogram.h"

/* Zero-initialize it. */
struct cycle_bins {
	VEC(struct cycle_bin {
		uint32_t cycles;
		uint32_t count;
	}) small;         /* sorted by cycles */
	histogram *large; /* or NULL */
};

/* The functions that return a bool return false on allocation failure. */

/* The slow path of cycle_bins_add. */
bool cycle_bins_insert(struct cycle_bins *bins, uint64_t cycles, uint64_t count);

/* Adds `count` executions. */
static inline bool cycle_bins_add(struct cycle_bins *bins, uint64_t cycles, uint64_t count)
{
	struct cycle_bin *bin = bins->small.items;

	/* Unlike vec_rank, this search has no branch on the cycles, which would be mispredicted. */
	for (size_t left = bins->small.count; left > 1; left -= left / 2)
		bin += bin[left / 2].cycles <= cycles ? left / 2 : 0;
	if (unlikely(!bins->small.count || bin->cycles != cycles ||
		     count > UINT32_MAX - bin->count))
		return cycle_bins_insert(bins, cycles, count);
	bin->count += (uint32_t)count;
	return true;
}

bool cycle_bins_add_all(struct cycle_bins *sum, const struct cycle_bins *bins);
bool histogram_add_cycles(histogram *sum, const struct cycle_bins *bins);
void cycle_bins_free(struct cycle_bins *bins);

#endif
