/* Keeps the process's memory close to what is in use, over the passes of a view or a session. */
#ifndef PLUGIN_VIEW_MALLOC_TUNING_H
#define PLUGIN_VIEW_MALLOC_TUNING_H

#include <malloc.h>

/*
 * Each host calls this once. By default, glibc raises both thresholds whenever a large array is
 * freed, and the arena of each thread then holds on to as much as 64 MB.
 */
static inline void set_malloc_thresholds(void)
{
	mallopt(M_MMAP_THRESHOLD, 1 << 20);
	mallopt(M_TRIM_THRESHOLD, 4 << 20);
}

/* Returns the pages of freed small blocks to the system. This visits the whole heap. */
static inline void trim_heap(void)
{
	malloc_trim(0);
}

#endif
