/* A schedule yields the segments of all streams, in order of their start times. */
#ifndef DECODER_PT_SCHEDULE_H
#define DECODER_PT_SCHEDULE_H

#include "decoder/base/heap.h"
#include "decoder/pt/packet/segment.h"

struct schedule {
	const struct pt_trace *trace;
	struct schedule_stream {
		bool wanted;
		bool cut; /* the window leaves out its beginning */
		struct pt_position position;
		struct pt_segment upcoming;
		struct pt_position upcoming_at;
		uint64_t time;
	} * streams;
	uint32_t first_stream; /* the number of streams[0]; 0 unless only one stream is scheduled */
	size_t stream_count;
	heap_t waiting;
	bool cut;
	uint64_t whole_from; /* from this time on, the window misses nothing */
	uint64_t skipped_bytes;
	uint64_t scheduled_bytes;
	struct pt_position given_at; /* where the segment that was last handed out begins */
	bool out_of_memory;
};

/*
 * Leaves out the streams that hold nothing of the selection. See bt_walk for the window. Returns
 * false on allocation failure.
 */
bool schedule_init(struct schedule *schedule, const struct pt_trace *trace,
		   const struct bt_selection *selection, uint64_t window);

/* Schedules only one stream, from the segment at a position on. */
bool schedule_init_at(struct schedule *schedule, const struct pt_trace *trace, uint32_t stream,
		      struct pt_position position);
void schedule_free(struct schedule *schedule);

/*
 * Yields a segment, which the caller must release, with its stream's number and start time. Returns
 * false at the end, and after an allocation failure, which sets `out_of_memory`.
 */
bool schedule_next(struct schedule *schedule, struct pt_segment *segment, struct heap_entry *start);

#endif
