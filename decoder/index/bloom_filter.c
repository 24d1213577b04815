#include "decoder/index/bloom_filter.h"

#include <stdlib.h>
#include <string.h>

enum {
	MAX_WORDS = 2048,
	SPARSENESS = 4, /* words in all, for each that is used */
};

bool footprint_init(struct footprint *footprint)
{
	*footprint = (struct footprint){ calloc(MAX_WORDS, sizeof(uint64_t)), MAX_WORDS - 1 };
	return footprint->words != NULL;
}

void footprint_shrink(struct footprint *footprint)
{
	size_t used = 0, size = 1;
	uint64_t *words;

	for (size_t i = 0; i <= footprint->mask; i++)
		used += footprint->words[i] != 0;
	while (size < used * SPARSENESS)
		size *= 2;
	if (size > footprint->mask || !(words = calloc(size, sizeof(*words))))
		return;
	for (size_t i = 0; i <= footprint->mask; i++)
		words[i & (size - 1)] |= footprint->words[i];
	free(footprint->words);
	*footprint = (struct footprint){ words, size - 1 };
}

void footprint_free(struct footprint *footprint)
{
	free(footprint->words);
	footprint->words = NULL;
}
