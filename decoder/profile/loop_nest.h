/*
 * Finds the loops of a control-flow graph and their nesting, with a depth-first search. A jump to a
 * lower address does not prove a loop: compilers put unlikely code last and jump back from it. Nor
 * does every loop have one to its head: compilers put a loop's test after its body, which then
 * falls through to the head.
 */
#ifndef DECODER_PROFILE_LOOP_NEST_H
#define DECODER_PROFILE_LOOP_NEST_H

#include "decoder/profile/cfg.h"

/* Marks the back edges and fills in the loops. Returns false on allocation failure. */
bool loop_nest_find(struct cfg *graph);

#endif
