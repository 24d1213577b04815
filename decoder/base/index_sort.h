/* Sorts indexes by numbers, several times as fast as qsort. Equal numbers keep their order. */
#ifndef DECODER_BASE_INDEX_SORT_H
#define DECODER_BASE_INDEX_SORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct sort_entry {
	uint64_t number;
	size_t index;
};

/* False if memory is short. */
bool index_sort(struct sort_entry *items, size_t count);

#endif
