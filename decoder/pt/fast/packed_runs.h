/*
 * Runs that are to be counted need no items. A segment keeps them in brief, as
 * references into the memo, until a census knows whose they are and that they stand.
 * A brief is a sequence of words: a part's header, its elements, the next header.
 */
#ifndef DECODER_PT_FAST_PACKED_RUNS_H
#define DECODER_PT_FAST_PACKED_RUNS_H

#include "decoder/pt/fast/decode_cache.h"

enum packed_part {
	PACKED_STEPS, /* of memo_ref: their fixed runs */
	PACKED_EDGES, /* as keys */
	PACKED_TIMED_RUNS,
};

struct __attribute__((may_alias)) packed_header {
	uint16_t part; /* enum brief_part */
	uint16_t count;
};

/* A run, and the one that its branch went to. */
struct run_edge {
	cache_ref from;
	cache_ref to;
};

/* As a settler would leave it. */
struct timed_run {
	struct run_edge edge;
	uint32_t cycles; /* with TIMED_ESTIMATE */
	uint32_t duration;
};

#define TIMED_ESTIMATE (UINT32_C(1) << 31)

struct packed_runs {
	struct cache_generation *generation;
	const uint32_t *words;
	size_t size;
};

#endif
