/*
 * Compaction of run counts. Each process that runs the same code adds entries of its own, because
 * entries are keyed by run-time address. Compaction keeps their number proportional to the code
 * that ran.
 */
#ifndef DECODER_PROFILE_COMPACT_H
#define DECODER_PROFILE_COMPACT_H

#include "decoder/profile/run_counts.h"

/*
 * Merges the entries that have the same link-time places, and empties the key table. Returns false
 * on allocation failure.
 */
bool run_counts_compact(struct run_counts *counts);

#endif
