/*
 * Behind an address filter, tracing goes off at each call into a library and comes on again when
 * that returns, which can be every hundred instructions. When a walk only adds up totals, such a
 * pause is counted without a slice or any item.
 */
#ifndef DECODER_PT_FAST_FILTER_EXITS_H
#define DECODER_PT_FAST_FILTER_EXITS_H

#include "decoder/pt/fast/state.h"

/*
 * Passes a TIP.PGD at `at` and the TIP.PGE after it, from the node with the given key. Returns the
 * key of the node where tracing came on, and moves the decoder's packets past the two. Returns 0,
 * having changed nothing, if events.c must handle them.
 */
uint32_t fast_pass_filter_exit(struct fast_decoder *fast, uint32_t key, const uint8_t *at);

#endif
