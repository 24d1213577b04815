/* Finds the node at the address in a TIP, through a thread's table of recent targets. */
#ifndef DECODER_PT_FAST_RECENT_TARGETS_H
#define DECODER_PT_FAST_RECENT_TARGETS_H

#include "decoder/pt/fast/state.h"

uint32_t target_fetch(struct fast_decoder *fast, uint64_t address);

/*
 * Returns the key of the node of the run that starts at an address of the decoder's space, or 0 on
 * allocation failure. It may add to the cache's table.
 */
static inline uint32_t target_find(struct fast_decoder *fast, uint64_t address)
{
	const struct recent_target *recent = cache_recent_target(fast->cache, address);

	return likely(recent->address == address && recent->code_number == fast->code_number)
		       ? recent->node
		       : target_fetch(fast, address);
}

#endif
