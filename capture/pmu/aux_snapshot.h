/*
 * A copy of part of one CPU's AUX ring of Intel PT. A snapshot can be trimmed to a time. It is
 * trimmed at PSB packets, because decoding can start only there.
 */
#ifndef CAPTURE_PMU_AUX_SNAPSHOT_H
#define CAPTURE_PMU_AUX_SNAPSHOT_H

#include "capture/pmu/ring.h"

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

#endif
