/*
 * A footprint says which bytes of code a piece of history may have executed. It
 * can be wrong only by saying yes: each 64 bytes hash to a word, with a bit a byte.
 */
#ifndef DECODER_INDEX_BLOOM_FILTER_H
#define DECODER_INDEX_BLOOM_FILTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct footprint {
	uint64_t *words;
	size_t mask;
};

/* False if memory is short. */
bool footprint_init(struct footprint *footprint);

/* After the last addition: gives back the memory that a small footprint does not need. */
void footprint_shrink(struct footprint *footprint);
void footprint_free(struct footprint *footprint);

static inline uint64_t *footprint_word(struct footprint footprint, uint64_t line)
{
	return &footprint.words[line * 0x9e3779b97f4a7c15U >> 40 & footprint.mask];
}

/* Both ends are included. */
static inline void footprint_add(struct footprint footprint, uint64_t first, uint64_t last)
{
	uint64_t bits = UINT64_MAX << first % 64;

	for (uint64_t line = first / 64; line < last / 64; line++, bits = UINT64_MAX)
		*footprint_word(footprint, line) |= bits;
	*footprint_word(footprint, last / 64) |= bits & UINT64_MAX >> (63 - last % 64);
}

static inline bool footprint_has(struct footprint footprint, uint64_t address)
{
	return *footprint_word(footprint, address / 64) >> address % 64 & 1;
}

#endif
