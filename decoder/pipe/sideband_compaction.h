/*
 * Of a stream's old sideband, the records that later history can still depend
 * on: played in order, they leave each living thread with its name and its
 * mappings, and each CPU with its thread.
 */
#ifndef DECODER_PIPE_SIDEBAND_COMPACTION_H
#define DECODER_PIPE_SIDEBAND_COMPACTION_H

#include "decoder/perfdata/header.h"
#include "decoder/pipe/record_framer.h"

/* All zeroes is empty. */
struct retained_sideband {
	byte_list records;
	size_t compacted_size; /* after the last sifting */
};

/* The sideband, and the records that end it. */
bool is_retained_kind(const struct perf_record *record);

/* Those of them that say which thread a CPU runs. */
bool is_switch(const struct perf_record *record);

/* Takes records of those kinds. The header must have an event. False if memory is short. */
bool retained_sideband_add(struct retained_sideband *retained, const struct perf_header *header,
			   const byte_list *records);

#endif
