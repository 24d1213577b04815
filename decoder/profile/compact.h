/*
 * Compaction of run counts. Each process that runs the same code adds entries of its own, because
 * entries are keyed by run-time address. Once there are many, they are also keyed by link-time
 * place, which keeps their number proportional to the code that ran.
 */
#ifndef DECODER_PROFILE_COMPACT_H
#define DECODER_PROFILE_COMPACT_H

#include "decoder/profile/run_counts.h"

/*
 * Merges the entries that have the same link-time places, and fills `counts->by_place`. Call it
 * once, with an empty key table. Returns false on allocation failure.
 */
bool run_counts_compact(struct run_counts *counts);

/*
 * Appends an entry that has counted nothing yet, unless the counts are compacted and have one with
 * the same places. Returns the number of either entry, from 1, or 0 on allocation failure.
 */
size_t run_counts_add(struct run_counts *counts, const struct run_count *empty);

#endif
