/* Allocates the slots of hash tables, for <support/slots.h>. */
#include <support/slots.h>

#include <support/huge_pages.h>

#include <string.h>

enum {
	CACHE_LINE = 64
};

void *slots_alloc(size_t count, size_t size)
{
	void *slots;

	if (__builtin_mul_overflow(count, size, &size) || posix_memalign(&slots, CACHE_LINE, size))
		return NULL;
	pages_prefer_huge(slots, size);
	return memset(slots, 0, size);
}
