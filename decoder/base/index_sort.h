/* A stable radix sort of indexes by 64-bit numbers. It is several times as fast as qsort. */
#ifndef DECODER_BASE_INDEX_SORT_H
#define DECODER_BASE_INDEX_SORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct sort_entry {
	uint64_t number;
	size_t index;
};

/* Returns false on allocation failure. */
bool index_sort(struct sort_entry *items, size_t count);

#endif
