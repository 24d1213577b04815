/*
 * Decodes segments on a pool of threads, and merges their items by time. Memory is one decoded
 * segment for each stream in progress, plus those ahead, which are bounded by their bytes.
 */
#ifndef DECODER_PT_STREAM_MERGE_H
#define DECODER_PT_STREAM_MERGE_H

#include "decoder/pt/fast/packed_runs.h"
#include "decoder/pt/flow/stitch.h"
#include "decoder/pt/segment_hook.h"

/* The state that is needed to decode a segment again into the same items. */
struct pt_resume_point {
	uint32_t stream;
	struct pt_position position;
	struct stitcher stitcher;
};

static inline bool pt_resume_points_agree(const struct pt_resume_point *a,
					  const struct pt_resume_point *b)
{
	return a->stream == b->stream && a->position.extent == b->position.extent &&
	       a->position.offset == b->position.offset;
}

/* A slice, or as much of it as precedes the next item of another stream. */
struct slice_part {
	struct context context;
	int32_t cpu;
	struct bt_item *items;
	/* May be 0 if there are totals or packed runs. */
	size_t count;
	const struct pt_resume_point *resume_point; /* NULL if it does not come from a trace */
	size_t first;                               /* among its segment's items */
	struct unlisted_totals unlisted;
	struct packed_runs packed;
	struct prepared_segment prepared;
	bool cut;   /* the window left out earlier trace that could hold this thread */
	bool early; /* it begins before the window is whole, or before its cycles have a start */
};

struct merge_request {
	const struct bt_walk *walk; /* its `visit` is not used */
	enum decode_output output;
	bool (*visit)(void *context, struct slice_part *part);
	void *context;
	struct bt_totals *totals; /* if not NULL, receives the statistics of segments */
	size_t cache_cap;         /* the decode cache's limit in bytes; 0 selects the default */
	/* A cache from earlier walks with the same filter, or NULL for a new one. */
	struct shared_cache *cache;
	const struct segment_hook *hook; /* or NULL */
	/*
	 * The walk's `keeps_run` looks only at the binary and the link-time address. It may then be
	 * given the space of a shared text, so that processes can share their decoded code.
	 */
	bool keeps_by_place;
};

enum bt_walk_end pt_merge(const struct pt_trace *trace, const struct merge_request *merge,
			  struct bt_error *error);

#endif
