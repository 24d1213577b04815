/*
 * The records that say who ran what: COMM, FORK, MMAP and the switches. Each
 * CPU's buffer is written out in turn, so they are gathered first, and played
 * into the timeline in order of time.
 */
#ifndef DECODER_PERFDATA_SIDEBAND_H
#define DECODER_PERFDATA_SIDEBAND_H

#include "decoder/perfdata/header.h"
#include "decoder/perfdata/timeline.h"

struct sideband {
	VEC(struct sideband_record) records;
};

bool is_sideband(const struct perf_record *record);

/* False if memory is short. */
bool sideband_add(struct sideband *sideband, const struct perf_record *record,
		  struct perf_origin origin, uint64_t moment);

/* A failure is left in the timeline. */
void sideband_play(struct sideband *sideband, const struct perf_header *header,
		   struct binary_store *binaries, struct timeline *timeline,
		   struct warnings *warnings);
void sideband_free(struct sideband *sideband);

#endif
