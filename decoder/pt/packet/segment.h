/*
 * A segment is the trace from one PSB to the next. With the next one's header,
 * which says where it ends, it decodes without any other. Segments are found
 * as they are needed, in either direction: there is no index to build first.
 */
#ifndef DECODER_PT_PACKET_SEGMENT_H
#define DECODER_PT_PACKET_SEGMENT_H

#include "decoder/pt/packet/trace.h"

/* What PSB+ says. */
struct psb_header {
	enum packet_type end; /* PACKET_PSBEND if it is whole */
	size_t size;
	bool states_ip;
	bool enabled; /* an erratum can make it state an address while tracing is off */
	uint64_t ip;
	uint64_t time;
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
	bool followed; /* without a loss, by a segment whose header is `next` */
	struct psb_header next;
};

/* Moves to the first PSB at or after a position, adding up what it passes. False if there is none.
 */
bool segment_seek(const struct pt_stream *stream, struct pt_position *position, uint64_t *skipped);

/* Moves to the last PSB before a position. False, without moving, if there is none. */
bool segment_seek_back(const struct pt_stream *stream, struct pt_position *position);

/* Reads the segment whose PSB is at a position, less `next`, and moves to its end. False if memory
 * is short. */
bool segment_read(const struct pt_trace *trace, const struct pt_stream *stream,
		  struct pt_position *position, struct pt_segment *segment);
void segment_release(struct pt_segment *segment);

#endif
