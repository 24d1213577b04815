/*
 * The records that say who ran what: COMM, FORK, MMAP and the switches. Each
 * CPU's buffer is written out in turn, so they are gathered first, and played
 * into the timeline in order of time.
 */
#ifndef DECODER_SIDEBAND_SIDEBAND_H
#define DECODER_SIDEBAND_SIDEBAND_H

#include "decoder/perfdata/header.h"
#include "decoder/sideband/jit.h"

struct sideband {
	VEC(struct sideband_record) records;
	const struct perf_header *header;
	struct binary_store *binaries;
	struct timeline *timeline;
	struct warnings *warnings;
	struct jit_clock jit_clock;
	bool maps_pages;  /* one at a time, as a feed does, which says nothing of a file's layout */
	jit_mappings jit; /* those from `next_jit` on are still to be played, by moment */
	size_t next_jit;
	struct map jit_processes; /* that have a jitdump */
};

bool is_sideband(const struct perf_record *record);

/* False if memory is short. */
bool sideband_add(struct sideband *sideband, const struct perf_record *record,
		  struct perf_origin origin, uint64_t sideband_time);

/* A failure is left in the timeline. */
void sideband_apply(struct sideband *sideband);
void sideband_free(struct sideband *sideband);

#endif
