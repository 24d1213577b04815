#include "decoder/x86/insn_cache.h"

enum {
	MAX_CHOICES = 2048,
	MAX_HEAD = 6, /* bytes; longer heads are rare and seldom repeat */
};

void insn_cache_add(struct insn_cache *cache, const uint8_t *bytes, size_t head,
		    const struct bt_insn *insn)
{
	size_t choice = 0;

	if (head > MAX_HEAD || cache->choices.count + head > MAX_CHOICES ||
	    (kind_has_target(insn->kind) && insn->size - head != 1 && insn->size - head != 4) ||
	    !vec_reserve(&cache->choices, head))
		return;
	if (!cache->choices.count)
		cache->choices.items[cache->choices.count++] = (struct insn_choice){ 0 };
	for (; --head; bytes++) {
		uint16_t *next = &cache->choices.items[choice].by_byte[*bytes];

		if (*next & INSN_LEAF)
			return;
		if (!*next) {
			*next = (uint16_t)cache->choices.count;
			cache->choices.items[cache->choices.count++] = (struct insn_choice){ 0 };
		}
		choice = *next;
	}
	cache->choices.items[choice].by_byte[*bytes] =
		(uint16_t)(INSN_LEAF | insn->kind << INSN_LEAF_KIND_SHIFT | insn->size);
}

void insn_cache_free(struct insn_cache *cache)
{
	vec_free(&cache->choices);
}
