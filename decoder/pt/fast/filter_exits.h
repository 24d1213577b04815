/*
 * Behind an address filter, tracing goes off at each call into a library and comes on again when
 * that returns, which can be every hundred instructions. When a walk only adds up totals, such a
 * pause is counted without a slice or any item.
 */
#ifndef DECODER_PT_FAST_FILTER_EXITS_H
#define DECODER_PT_FAST_FILTER_EXITS_H

#include "decoder/pt/fast/state.h"

/*
 * Passes the TIP.PGD at the decoder's position and the TIP.PGE after it, and sets the decoder's key
 * to where tracing came on. Returns false, having changed nothing, if events.c must handle them.
 */
bool fast_pass_filter_exit(struct fast_decoder *fast);

#endif
