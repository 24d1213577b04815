#include "decoder/pt/fast/recent_targets.h"

uint32_t target_fetch(struct decode_cache *cache, code_key code, uint64_t address)
{
	const uint32_t key = cache_key(graph_head(cache, code, address), 0);

	if (key)
		*cache_recent_target(cache, address) = (struct recent_target){ address, code, key };
	return key;
}
