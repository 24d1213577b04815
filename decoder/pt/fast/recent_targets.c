#include "decoder/pt/fast/recent_targets.h"

/* A node stores the answer of a walk's `keeps_run`, which may differ for each space. */
static bool may_share(const struct decode_cache *cache)
{
	return !cache->filter_walk || !cache->filter_walk->keeps_run || cache->keeps_by_place;
}

uint32_t target_fetch(struct fast_decoder *fast, uint64_t address)
{
	struct decode_cache *cache = fast->cache;
	const struct text_use use = may_share(cache)
					    ? layout_text_at(fast->relocation.layout, address)
					    : (struct text_use){ 0 };
	const code_key code =
		use.text ? code_key_of_text(use.text, code_key_is_32bit(fast->code)) : fast->code;
	const uint32_t key = cache_key(graph_head(cache, code, address - use.shift), 0);

	if (key)
		*cache_recent_target(cache, address) =
			(struct recent_target){ address, fast->code_number, key };
	return key;
}
