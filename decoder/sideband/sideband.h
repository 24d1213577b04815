/*
 * The sideband is the records that say which thread ran what code: COMM, FORK, MMAP and context
 * switches. perf writes each CPU's buffer in turn, so these records are collected first, and then
 * applied to the timeline in time order.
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
	/* Mappings are single pages, as in a feed, and do not show a file's layout. */
	bool maps_pages;
	/* The software recorder compares memory with the file, and reports a copy as that file. */
	bool reports_copies;
	jit_mappings jit; /* sorted by time from `next_jit` on; those are not applied yet */
	size_t next_jit;
	struct map jit_processes; /* the pids that have a jitdump */
};

bool is_sideband(const struct perf_record *record);

/* Returns false on allocation failure. */
bool sideband_add(struct sideband *sideband, const struct perf_record *record,
		  struct perf_origin origin, uint64_t sideband_time);

/* Applies all records to the timeline. timeline_finish reports any failure. */
void sideband_apply(struct sideband *sideband);
void sideband_free(struct sideband *sideband);

#endif
