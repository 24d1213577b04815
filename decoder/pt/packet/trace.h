/*
 * The PT trace of a recording: a stream of bytes for each CPU or each thread, and the settings that
 * are needed to decode them. The bytes are not copied out of the file.
 */
#ifndef DECODER_PT_PACKET_TRACE_H
#define DECODER_PT_PACKET_TRACE_H

#include "decoder/perfdata/header.h"
#include "decoder/pt/packet/address_filters.h"
#include "decoder/pt/packet/clock.h"
#include "decoder/sideband/timeline.h"

#include <intel-pt.h>

/* A contiguous part of a stream, usually the payload of one AUXTRACE record. */
struct pt_extent {
	const uint8_t *data;
	size_t size;
	uint64_t offset; /* in the stream */
	uint64_t reference;
	bool lost_after; /* the next extent, if any, does not continue this one */
};

struct pt_stream {
	int32_t cpu; /* BT_NO_ID in a per-thread stream */
	int32_t tid; /* in a per-CPU stream, used when the sideband names no thread */
	VEC(struct pt_extent) extents;
};

struct pt_trace {
	VEC(struct pt_stream) streams;
	struct map stream_by_index;
	struct map cpu_by_id; /* from an event's id to its CPU plus 1 */
	VEC(struct pt_loss {
		struct perf_origin origin;
		uint64_t offset;
	}) losses;
	bool described;
	uint32_t pmu_type;
	bool per_cpu;
	bool snapshot;
	bool has_cycles;
	bool lacks_branches;
	uint64_t bytes;
	struct clock_config clock;
	struct address_filters filters;
	struct pt_cpu cpu;
	struct pt_errata errata;
	const struct timeline *timeline;
	bool timeline_has_times;
};

/* Takes AUXTRACE_INFO, AUXTRACE, AUX and ID_INDEX records. Returns false on allocation failure. */
bool trace_add_record(struct pt_trace *trace, const struct perf_header *header,
		      const struct perf_record *record, struct warnings *warnings);

/* Takes the trace that `perf record --aux-sample` puts in a sample: a snapshot of the ring. */
bool trace_add_sample(struct pt_trace *trace, const struct perf_sample *sample, uint64_t event_id);

/*
 * Call this after the last record. It removes padding and overlaps between extents, and marks where
 * trace was lost. Returns false on allocation failure.
 */
bool trace_settle(struct pt_trace *trace);

/* Makes the trace one stream of bare packets. */
bool trace_set_raw(struct pt_trace *trace, struct reader packets);

/* Call this once the trace is complete. It chooses the errata, which are needed to read packets. */
void trace_set_cpu(struct pt_trace *trace, struct bt_cpu_model model);
void trace_free(struct pt_trace *trace);

/* Returns a reader for some of the trace's bytes. */
static inline struct packet_stream trace_packets(const struct pt_trace *trace, const uint8_t *begin,
						 const uint8_t *end)
{
	return (struct packet_stream){ .at = begin,
				       .end = end,
				       .skd007 = trace->errata.skd007,
				       .skz84 = trace->errata.skz84 };
}

/*
 * Returns the thread and address space that a stream is running at a time. `address`, if not NULL,
 * is the instruction that is about to execute.
 */
struct context trace_context(const struct pt_trace *trace, const struct pt_stream *stream,
			     uint64_t time, const uint64_t *address);

#endif
