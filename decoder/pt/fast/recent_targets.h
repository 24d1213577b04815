/* Finds the node at the address in a TIP, through a thread's table of recent targets. */
#ifndef DECODER_PT_FAST_RECENT_TARGETS_H
#define DECODER_PT_FAST_RECENT_TARGETS_H

#include "decoder/pt/fast/block_graph.h"

uint32_t target_fetch(struct decode_cache *cache, code_key code, uint64_t address);

/*
 * Returns the key of the node of the run that starts at an address, or 0 on allocation failure. It
 * may add to the cache's table.
 */
static inline uint32_t target_find(struct decode_cache *cache, code_key code, uint64_t address)
{
	const struct recent_target *recent = cache_recent_target(cache, address);

	return likely(recent->address == address && recent->code == code)
		       ? recent->node
		       : target_fetch(cache, code, address);
}

#endif
