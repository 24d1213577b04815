/*
 * Finds the dispatch of a threaded interpreter, in which each handler ends in its own indirect jump
 * to the next handler. As natural loops, those jumps would make a deep and arbitrary nest. They are
 * taken as one loop instead, in which each of them is a back edge and counts as a trip.
 */
#ifndef DECODER_PROFILE_DISPATCH_H
#define DECODER_PROFILE_DISPATCH_H

#include "decoder/profile/cfg.h"

/*
 * Sets `dispatches` in the nodes that end in such a jump, and says whether there are any. The back
 * edges must be marked. Returns false on allocation failure.
 */
bool dispatch_mark(struct cfg *graph, bool *is_found);

#endif
