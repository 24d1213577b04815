/*
 * A Bloom filter of the code addresses that a chunk of history executed. It can give false
 * positives but no false negatives. Each 64 bytes of code hash to one word, with a bit for each
 * byte.
 */
#ifndef DECODER_INDEX_BLOOM_FILTER_H
#define DECODER_INDEX_BLOOM_FILTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bloom_filter {
	uint64_t *words;
	size_t mask;
};

/* Returns false on allocation failure. */
bool bloom_filter_init(struct bloom_filter *filter);

/* Frees the memory that a sparse filter does not need. Call it after the last addition. */
void bloom_filter_shrink(struct bloom_filter *filter);
void bloom_filter_free(struct bloom_filter *filter);

static inline uint64_t *bloom_filter_word(struct bloom_filter filter, uint64_t line)
{
	return &filter.words[line * 0x9e3779b97f4a7c15U >> 40 & filter.mask];
}

/* Adds the addresses from `first` to `last`, inclusive. */
static inline void bloom_filter_add(struct bloom_filter filter, uint64_t first, uint64_t last)
{
	uint64_t bits = UINT64_MAX << first % 64;

	for (uint64_t line = first / 64; line < last / 64; line++, bits = UINT64_MAX)
		*bloom_filter_word(filter, line) |= bits;
	*bloom_filter_word(filter, last / 64) |= bits & UINT64_MAX >> (63 - last % 64);
}

static inline bool bloom_filter_has(struct bloom_filter filter, uint64_t address)
{
	return *bloom_filter_word(filter, address / 64) >> address % 64 & 1;
}

#endif
