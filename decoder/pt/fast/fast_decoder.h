/*
 * The fast path: a PT decoder that caches what each TNT packet does at each place in the code.
 * It handles the common packets, and leaves a segment that has anything unusual to libipt.
 * state.h describes its parts.
 */
#ifndef DECODER_PT_FAST_FAST_DECODER_H
#define DECODER_PT_FAST_FAST_DECODER_H

#include "decoder/pt/fast/decode_cache.h"
#include "decoder/pt/flow/item_builder.h"

enum {
	MAX_TASKS = 24, /* the most segments in one job */
};

struct fast_options {
	enum decode_output output;
	/*
	 * On a decode error, add a gap and continue at the next known address instead of giving up.
	 */
	bool lenient;
};

/* One segment to decode. */
struct fast_task {
	const struct pt_segment *segment;
	struct decoded_segment *out;
	struct fast_options options;
	/* Why the fast path gave up, or BT_REASON_NONE. If it gave up, `out` must be ignored. */
	enum bt_reason unusual;
};

/*
 * Decodes some tasks; several together are faster than one after another. A task
 * becomes lenient where code is missing, because libipt would lose the rest of the segment there.
 */
void decode_fast(struct decode_cache *cache, const struct pt_trace *trace, struct fast_task *tasks,
		 size_t count);

#endif
