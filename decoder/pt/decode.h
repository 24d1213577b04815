/* Chooses the decoder for each segment: a quick mode, the fast path, or libipt. */
#ifndef DECODER_PT_DECODE_H
#define DECODER_PT_DECODE_H

#include "decoder/pt/fast/fast_decoder.h"

/*
 * Decodes up to MAX_TASKS segments, each into the element of `outs` with the same index. An
 * allocation failure sets that element's `out_of_memory`.
 */
void decode_segments(struct decode_cache *cache, const struct pt_trace *trace,
		     const struct bt_walk *walk, enum decode_output output,
		     const struct pt_segment *segments, struct decoded_segment *outs, size_t count);

#endif
