#include "decoder/index/bloom_filter.h"

enum {
	SPARSENESS = 4 /* words in all, for each that is used */
};

size_t bloom_filter_used_words(struct bloom_filter filter)
{
	size_t used = 0;

	for (size_t i = 0; i <= filter.mask; i++)
		used += filter.words[i] != 0;
	return used;
}

size_t bloom_filter_needed_words(struct bloom_filter filter)
{
	const size_t used = bloom_filter_used_words(filter);
	size_t size = 1;

	while (size < used * SPARSENESS && size <= filter.mask)
		size *= 2;
	return size;
}

void bloom_filter_merge(struct bloom_filter to, struct bloom_filter from)
{
	for (size_t i = 0; i <= from.mask; i++)
		to.words[i & to.mask] |= from.words[i];
}
