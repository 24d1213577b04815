#ifndef DECODER_BASE_PRORATE_H
#define DECODER_BASE_PRORATE_H

#include <stdint.h>

/*
 * The part of `amount` that falls on `part` of `whole` instructions, after
 * `before` of them. The parts of a whole add up to the amount.
 */
static inline uint64_t share_of(uint64_t amount, uint64_t before, uint64_t part, uint64_t whole)
{
	if (part >= whole || !amount)
		return amount;
	/* Nearly always, and a division of 128 bits is a slow call. */
	if ((amount | (before + part)) <= UINT32_MAX)
		return amount * (before + part) / whole - amount * before / whole;
	return (uint64_t)((unsigned __int128)amount * (before + part) / whole -
			  (unsigned __int128)amount * before / whole);
}

#endif
