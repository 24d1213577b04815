/*
 * Runs that are to be counted need no items. A segment keeps them in brief, as
 * references into the memo, until a census knows whose they are and that they stand.
 * A brief is a sequence of words: a part's header, its elements, the next header.
 */
#ifndef DECODER_PT_FAST_PACKED_RUNS_H
#define DECODER_PT_FAST_PACKED_RUNS_H

#include "decoder/pt/fast/decode_cache.h"

enum brief_part {
	BRIEF_COURSES, /* of memo_ref: their fixed runs */
	BRIEF_HOPS,    /* as keys */
	BRIEF_TIMED_RUNS,
};

struct __attribute__((may_alias)) brief_header {
	uint16_t part; /* enum brief_part */
	uint16_t count;
};

/* A run, and the one that its branch went to. */
struct hop {
	memo_ref from;
	memo_ref to;
};

/* As a settler would leave it. */
struct timed_run {
	struct hop hop;
	uint32_t cycles; /* with TIMED_ESTIMATE */
	uint32_t duration;
};

#define TIMED_ESTIMATE (UINT32_C(1) << 31)

struct brief {
	struct memo_store *store;
	const uint32_t *words;
	size_t size;
};

#endif
