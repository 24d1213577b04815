/*
 * When runs are only counted, a segment stores packed references into the decode cache instead of
 * items. The run counter adds them up once their thread is known.
 *
 * Packed runs are a sequence of 32-bit words: a part's header, its elements, the next header, and
 * so on.
 */
#ifndef DECODER_PT_FAST_PACKED_RUNS_H
#define DECODER_PT_FAST_PACKED_RUNS_H

#include "decoder/pt/fast/decode_cache.h"

enum packed_part {
	PACKED_STEPS, /* references to struct step_runs; each stands for its fixed runs */
	PACKED_EDGES, /* struct run_edge, holding keys instead of references */
	PACKED_TIMED_RUNS,
};

struct __attribute__((may_alias)) packed_header {
	uint16_t part; /* enum packed_part */
	uint16_t count;
};

/* The node of a run, and the node that its branch went to. */
struct run_edge {
	cache_ref from;
	cache_ref to;
};

/* A run with its share of the cycles and the time. */
struct timed_run {
	struct run_edge edge;
	uint32_t cycles; /* has TIMED_ESTIMATE set if it is an estimate */
	uint32_t duration;
};

#define TIMED_ESTIMATE (UINT32_C(1) << 31)

struct packed_runs {
	struct cache_generation *generation;
	const uint32_t *words;
	size_t size;
};

#endif
