/* A copy of part of one CPU's PT, which can be cut at PSBs by their times. */
#ifndef CAPTURE_PMU_AUX_SNAPSHOT_H
#define CAPTURE_PMU_AUX_SNAPSHOT_H

#include "capture/pmu/ring.h"

/* All zeroes is an empty one. */
struct aux_snapshot {
	uint8_t *copy;
	uint64_t position; /* of the copy, in the ring's stream */
	size_t begin;      /* the part of the copy that counts */
	size_t end;
	uint64_t time; /* at `begin`, once it has been cut there */
	struct ring_clock clock;
	uint64_t tsc; /* when it was copied */
};

/* False if memory is short. */
bool aux_snapshot_copy(struct aux_snapshot *snapshot, const struct ring *ring,
		       struct ring_span span);
void aux_snapshot_free(struct aux_snapshot *snapshot);

/* Begins it at the first PSB that is not before `time`. If there is none, it becomes empty. */
void aux_snapshot_begin_after(struct aux_snapshot *snapshot, uint64_t time);

/* Begins it at the last PSB that is not after `time`, if there is one. */
void aux_snapshot_begin_before(struct aux_snapshot *snapshot, uint64_t time);

/* Ends it before its last PSB, so that what is left out can be decoded later. */
void aux_snapshot_end_at_psb(struct aux_snapshot *snapshot);

#endif
