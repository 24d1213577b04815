/*
 * Memory straight from the kernel: zeroes, which cost nothing until they are
 * touched. Tables that are read at random want huge pages, since a miss in the
 * TLB costs more than the lookup does.
 */
#ifndef SUPPORT_HUGE_PAGES_H
#define SUPPORT_HUGE_PAGES_H

#include <stddef.h>

/* For memory that will be used all over. NULL if it is short. */
void *pages_alloc(size_t size);

/* For memory that is used from its start on, and perhaps only a little of it. */
void *pages_reserve(size_t size);

/* Accepts NULL. */
void pages_free(void *pages, size_t size);

/* Asks for huge pages in memory of any origin, if it is large enough for one. */
void pages_prefer_huge(void *memory, size_t size);

#endif
