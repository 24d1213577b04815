#include "decoder/base/heap.h"

bool heap_push(heap_t *heap, uint64_t key, uint32_t id)
{
	const struct heap_entry entry = { key, id };
	size_t at = heap->count;

	if (!vec_push(heap, entry))
		return false;
	for (; at && heap_before(entry, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = entry;
	return true;
}

struct heap_entry heap_pop(heap_t *heap)
{
	const struct heap_entry first = heap->items[0];
	const struct heap_entry moved = heap->items[--heap->count];
	size_t at = 0;

	for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
		child += child + 1 < heap->count &&
			 heap_before(heap->items[child + 1], heap->items[child]);
		if (!heap_before(heap->items[child], moved))
			break;
		heap->items[at] = heap->items[child];
	}
	heap->items[at] = moved;
	return first;
}
