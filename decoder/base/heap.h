/* A priority queue of small ids. The lowest key comes first, then the lowest id. */
#ifndef DECODER_BASE_HEAP_H
#define DECODER_BASE_HEAP_H

#include <support/vec.h>

#include <stdint.h>

struct heap_entry {
	uint64_t key;
	uint32_t id;
};

/* items[0] is the entry that heap_pop returns next. */
typedef VEC(struct heap_entry) heap_t;

static inline bool heap_before(struct heap_entry a, struct heap_entry b)
{
	return a.key != b.key ? a.key < b.key : a.id < b.id;
}

/* Returns false on allocation failure. */
bool heap_push(heap_t *heap, uint64_t key, uint32_t id);

/* Removes and returns the lowest entry. The heap must not be empty. */
struct heap_entry heap_pop(heap_t *heap);

#endif
