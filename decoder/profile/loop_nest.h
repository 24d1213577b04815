/*
 * Loops, from a depth-first search. A jump to a lower address is not enough:
 * compilers put unlikely code last and jump back from it, and they put a loop's
 * test after its body, which then falls through to the head.
 */
#ifndef DECODER_PROFILE_LOOP_NEST_H
#define DECODER_PROFILE_LOOP_NEST_H

#include "decoder/profile/cfg.h"

/* Marks the back edges, and fills in the loops. False if memory is short. */
bool loop_nest_find(struct cfg *graph);

#endif
