/* Keeps tallies in proportion to the code that ran, however many processes ran it. */
#ifndef DECODER_PROFILE_COMPACT_H
#define DECODER_PROFILE_COMPACT_H

#include "decoder/profile/run_counts.h"

/*
 * Adds each tally to the first that is of the same places, and forgets all keys.
 * False if memory is short.
 */
bool run_counts_compact(struct run_counts *counts);

#endif
