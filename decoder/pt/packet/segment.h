/*
 * A segment is the trace from one PSB to the next. It can be decoded independently, given the next
 * segment's PSB+ header, which says where execution stands at its end. Segments are found on demand
 * in either direction, so no index has to be built first.
 */
#ifndef DECODER_PT_PACKET_SEGMENT_H
#define DECODER_PT_PACKET_SEGMENT_H

#include "decoder/pt/packet/trace.h"

/* The state that the PSB+ packets give. */
struct psb_header {
	enum packet_type end; /* PACKET_PSBEND if the header is complete */
	size_t size;
	bool states_ip;
	bool enabled; /* tracing is on; under erratum BDM70, an address does not imply that */
	uint64_t ip;
	uint64_t time;
	uint64_t tsc; /* valid if `time` is */
	bool in_transaction;
};

struct pt_position {
	size_t extent;
	size_t offset;
};

struct pt_segment {
	const struct pt_stream *stream;
	const uint8_t *begin;
	const uint8_t *end;
	uint8_t *copy; /* owned; set if the segment lies in several extents */
	uint64_t reference;
	struct psb_header header;
	bool lost_after;
	bool followed; /* another segment, whose header is `next`, follows without a loss */
	struct psb_header next;
};

/*
 * Moves to the first PSB at or after a position, and adds the bytes that it passes to `skipped`.
 * Returns false if there is no PSB.
 */
bool segment_seek(const struct pt_stream *stream, struct pt_position *position, uint64_t *skipped);

/* Moves to the last PSB before a position. Returns false, without moving, if there is none. */
bool segment_seek_back(const struct pt_stream *stream, struct pt_position *position);

/*
 * Reads the segment whose PSB is at a position, and moves to its end. The caller fills in
 * `followed` and `next`. Returns false on allocation failure.
 */
bool segment_read(const struct pt_trace *trace, const struct pt_stream *stream,
		  struct pt_position *position, struct pt_segment *segment);
void segment_release(struct pt_segment *segment);

#endif
