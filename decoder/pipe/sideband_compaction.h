/*
 * Keeps only those old sideband records of a stream that later history can depend on. Applied in
 * order, they give each live thread its name and mappings, and each CPU its current thread.
 */
#ifndef DECODER_PIPE_SIDEBAND_COMPACTION_H
#define DECODER_PIPE_SIDEBAND_COMPACTION_H

#include "decoder/perfdata/header.h"
#include "decoder/pipe/record_framer.h"

/* Zero-initialize to get an empty set. */
struct retained_sideband {
	byte_list records;
	size_t compacted_size; /* the size of `records` after the last compaction */
};

/* Returns true for sideband records and for EXIT records. */
bool is_retained_kind(const struct perf_record *record);

/* Returns true for the records that say which thread a CPU runs. */
bool is_switch(const struct perf_record *record);

/*
 * Adds records that pass is_retained_kind, and compacts them all when their size has doubled. The
 * header must have an event. Returns false on allocation failure.
 */
bool retained_sideband_add(struct retained_sideband *retained, const struct perf_header *header,
			   const byte_list *records);

#endif
