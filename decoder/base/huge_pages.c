/* Allocates memory with mmap, aligned so that the kernel can back it with huge pages. */
#include <support/huge_pages.h>

#include <stdint.h>
#include <sys/mman.h>

enum {
	PAGE = 4 << 10,
	HUGE_PAGE = 2 << 20,
	/* Faulting this in by small pages costs as much as clearing a huge page. */
	SMALL_USE = 256 << 10,
};

void pages_prefer_huge(void *memory, size_t size)
{
	/*
	 * Advise whole pages, so that malloc's mapping is not split and realloc can still move it.
	 */
	const uintptr_t start = (uintptr_t)memory / PAGE * PAGE;

	if (memory && size >= HUGE_PAGE)
		madvise((void *)start, (uintptr_t)memory + size - start, MADV_HUGEPAGE);
}

static size_t round_up(size_t size, size_t unit)
{
	return (size + unit - 1) / unit * unit;
}

/* Maps `size` bytes, of which the first `lead` are ordinary pages and the rest are huge pages. */
static void *map(size_t size, size_t lead)
{
	const size_t slack = size >= HUGE_PAGE ? HUGE_PAGE : 0, whole = round_up(size, PAGE);
	char *pages = mmap(NULL, whole + slack, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	size_t before;

	if (pages == MAP_FAILED)
		return NULL;
	if (!slack)
		return pages;
	before = round_up((uintptr_t)pages + lead, HUGE_PAGE) - lead - (uintptr_t)pages;
	if (before)
		munmap(pages, before);
	munmap(pages + before + whole, slack - before);
	pages_prefer_huge(pages + before + lead, whole - lead);
	return pages + before;
}

void *pages_alloc(size_t size)
{
	return map(size, 0);
}

void *pages_reserve(size_t size)
{
	return map(size, SMALL_USE);
}

void pages_free(void *pages, size_t size)
{
	if (pages)
		munmap(pages, size);
}
