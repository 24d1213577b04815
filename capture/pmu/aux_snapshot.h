/*
 * A copy of part of one CPU's AUX ring of Intel PT. A snapshot can be trimmed to a time. It is
 * trimmed at PSB packets, because decoding can start only there.
 */
#ifndef CAPTURE_PMU_AUX_SNAPSHOT_H
#define CAPTURE_PMU_AUX_SNAPSHOT_H

#include <support/vec.h>

#include "capture/pmu/ring.h"

/* A thread's arrival at a hardware breakpoint. */
struct breakpoint_hit {
	uint64_t time;
	uint64_t ip;
	int cpu;
	/*
	 * The times of the latest hits at that address on that CPU, in order; `time` is the last.
	 */
	const uint64_t *times;
	size_t time_count;
	bool is_missing; /* set if the trace lacks the hit, and so was made to end before it */
};

struct psb {
	uint64_t offset; /* in a snapshot's copy */
	uint64_t time;
};

typedef VEC(struct psb) psb_list;

/* Zero-initialize to get an empty snapshot. */
struct aux_snapshot {
	uint8_t *copy;
	uint64_t position; /* of copy[0], in the stream of all bytes written to the ring */
	size_t begin;      /* the offsets in `copy` that remain after trimming */
	size_t end;
	uint64_t time; /* the time at `begin`, once the start has been trimmed */
	struct ring_clock clock;
	uint64_t tsc; /* the TSC when the copy was made */
};

/* Returns false on allocation failure. */
bool aux_snapshot_copy(struct aux_snapshot *snapshot, const struct ring *ring,
		       struct ring_span span);
void aux_snapshot_free(struct aux_snapshot *snapshot);

/* Trims the start to the first PSB at or after `time`. Without such a PSB, nothing remains. */
void aux_snapshot_begin_after(struct aux_snapshot *snapshot, uint64_t time);

/* Trims the start to the last PSB at or before `time`, if there is such a PSB. */
void aux_snapshot_begin_before(struct aux_snapshot *snapshot, uint64_t time);

/* Trims the end to just before the last PSB, so that a later snapshot can start at that PSB. */
void aux_snapshot_end_at_psb(struct aux_snapshot *snapshot);

/* Appends the snapshot's PSBs. Returns false on allocation failure. */
bool aux_snapshot_list_psbs(const struct aux_snapshot *snapshot, psb_list *psbs);

/* These trim the end to the last TSC packet at or before `time`, or to the first after it. */
void aux_snapshot_end_before(struct aux_snapshot *snapshot, uint64_t time);
void aux_snapshot_end_after(struct aux_snapshot *snapshot, uint64_t time);

/*
 * Trims the end to the breakpoint's exception, and returns true. If the trace does not show that
 * exception, as after an overflow, trims to an earlier point and returns false.
 */
bool aux_snapshot_end_at_hit(struct aux_snapshot *snapshot, const struct breakpoint_hit *hit);

#endif
