/* Decodes one segment again, from the mark that a merge gave with its items. */
#ifndef DECODER_PT_REDECODE_H
#define DECODER_PT_REDECODE_H

#include "decoder/pt/fast/decode_cache.h"
#include "decoder/pt/stream_merge.h"

/* Keeps the segment that it decoded last. All zeroes is a new one. */
struct pt_rereader {
	struct memo memo;
	struct decoded decoded;
	struct pt_resume_point mark;
	bool holds_segment;
};

/* Hands out again those of a segment's items that lie from `first` to before `end`. */
enum bt_walk_end pt_reread(struct pt_rereader *rereader, const struct pt_trace *trace,
			   const struct pt_resume_point *mark, size_t first, size_t end,
			   const struct merge *merge);
void pt_rereader_free(struct pt_rereader *rereader);

#endif
