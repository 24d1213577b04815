/* Decodes one segment again, from the resume point that pt_merge gave with its items. */
#ifndef DECODER_PT_REDECODE_H
#define DECODER_PT_REDECODE_H

#include "decoder/pt/fast/decode_cache.h"
#include "decoder/pt/stream_merge.h"

/* Caches the segment that it decoded last. Zero-initialize to get a new one. */
struct pt_redecoder {
	struct decode_cache cache;
	struct decoded_segment decoded;
	struct pt_resume_point resume_point;
	bool holds_segment;
};

/* Visits the segment's items from `first` to before `end`. Fails only on allocation failure. */
enum bt_walk_end pt_redecode(struct pt_redecoder *redecoder, const struct pt_trace *trace,
			     const struct pt_resume_point *resume_point, size_t first, size_t end,
			     const struct merge_request *merge);
void pt_redecoder_free(struct pt_redecoder *redecoder);

#endif
