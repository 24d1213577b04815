/*
 * A Bloom filter of the code addresses that a stretch of history executed. It can give false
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
	size_t mask; /* the number of words is a power of two */
};

size_t bloom_filter_used_words(struct bloom_filter filter);

/* Returns how many words would do for what the filter holds, which is at most as many as it has. */
size_t bloom_filter_needed_words(struct bloom_filter filter);

/* Adds the addresses of a filter to one that has no more words. */
void bloom_filter_merge(struct bloom_filter to, struct bloom_filter from);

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
