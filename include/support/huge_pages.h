/*
 * Allocates zeroed memory with mmap, which costs nothing until it is touched. Tables that are read
 * at random benefit from huge pages, since a TLB miss costs more than the lookup itself.
 */
#ifndef SUPPORT_HUGE_PAGES_H
#define SUPPORT_HUGE_PAGES_H

#include <stddef.h>

/* Allocates memory that will be used throughout. Returns NULL on failure. */
void *pages_alloc(size_t size);

/*
 * Allocates memory that is filled from its start, perhaps only a little. Returns NULL on failure.
 */
void *pages_reserve(size_t size);

/* Accepts NULL. */
void pages_free(void *pages, size_t size);

/* Asks for huge pages for memory from any allocator, if the memory is large enough. */
void pages_prefer_huge(void *memory, size_t size);

#endif
