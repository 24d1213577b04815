/* Turns a collected spool into what perf record --per-thread -e intel_pt//u would have written. */
#ifndef CAPTURE_SOFTWARE_SPOOL_TO_PERF_H
#define CAPTURE_SOFTWARE_SPOOL_TO_PERF_H

#include "capture/software/spool_reader.h"

/* Selects only the end of each thread's trace. */
struct spool_tail {
	/*
	 * The least to keep of each thread; 0 keeps all. The whole segment before those bytes is
	 * kept too, since the first items of a trace depend on where it begins.
	 */
	uint64_t bytes;
	bool is_whole; /* set to true if nothing was left out */
	bool omits_values;
};

/* Writes a perf.data to `fd`. `tail` may be NULL. */
bool spool_to_perf(const struct spool *spool, struct spool_tail *tail, int fd,
		   struct bt_error *error);

#endif
