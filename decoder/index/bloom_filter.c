#include "decoder/index/bloom_filter.h"

#include <stdlib.h>
#include <string.h>

enum {
	MAX_WORDS = 2048,
	SPARSENESS = 4, /* words in all, for each that is used */
};

bool bloom_filter_init(struct bloom_filter *filter)
{
	*filter = (struct bloom_filter){ calloc(MAX_WORDS, sizeof(uint64_t)), MAX_WORDS - 1 };
	return filter->words != NULL;
}

void bloom_filter_shrink(struct bloom_filter *filter)
{
	size_t used = 0, size = 1;
	uint64_t *words;

	for (size_t i = 0; i <= filter->mask; i++)
		used += filter->words[i] != 0;
	while (size < used * SPARSENESS)
		size *= 2;
	if (size > filter->mask || !(words = calloc(size, sizeof(*words))))
		return;
	for (size_t i = 0; i <= filter->mask; i++)
		words[i & (size - 1)] |= filter->words[i];
	free(filter->words);
	*filter = (struct bloom_filter){ words, size - 1 };
}

void bloom_filter_free(struct bloom_filter *filter)
{
	free(filter->words);
	filter->words = NULL;
}
