/* Grows and shrinks the arrays of <support/vec.h>. */
#include <support/vec.h>

#include <support/huge_pages.h>

#include <stddef.h>

/* Stands in for the items when the first allocation fails; its capacity is 0. */
static const max_align_t no_items;

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	size_t wanted = *capacity ? *capacity * 2 : 4;
	void *grown;

	if (wanted < needed)
		wanted = needed;
	grown = reallocarray(*capacity ? items : NULL, wanted, item_size);
	if (!grown)
		return items ? items : (void *)&no_items;
	pages_prefer_huge(grown, wanted * item_size);
	*capacity = wanted;
	return grown;
}

void *vec_shrink(void *items, size_t *capacity, size_t count, size_t item_size)
{
	void *shrunk = count && count < *capacity ? realloc(items, count * item_size) : NULL;

	if (!shrunk)
		return items;
	*capacity = count;
	return shrunk;
}
