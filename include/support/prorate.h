/* Divides cycles or time among the instructions of a run. */
#ifndef SUPPORT_PRORATE_H
#define SUPPORT_PRORATE_H

#include <stdint.h>

/*
 * Returns the share of `amount` that belongs to `part` of `whole` instructions, when `before`
 * instructions precede that part. The shares of consecutive parts add up to `amount` exactly.
 */
static inline uint64_t share_of(uint64_t amount, uint64_t before, uint64_t part, uint64_t whole)
{
	if (part >= whole || !amount)
		return amount;
	/* The operands nearly always fit, which avoids a slow 128-bit division. */
	if ((amount | (before + part)) <= UINT32_MAX)
		return amount * (before + part) / whole - amount * before / whole;
	return (uint64_t)((unsigned __int128)amount * (before + part) / whole -
			  (unsigned __int128)amount * before / whole);
}

#endif
