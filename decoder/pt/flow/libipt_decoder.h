/*
 * Decodes a segment with libipt's instruction decoder. It takes the segments that the fast path
 * gives up on, and is the reference that the tests compare the fast path with.
 */
#ifndef DECODER_PT_FLOW_LIBIPT_DECODER_H
#define DECODER_PT_FLOW_LIBIPT_DECODER_H

#include "decoder/pt/flow/item_builder.h"
#include "decoder/x86/insn_cache.h"

/*
 * A decode error becomes a gap that lasts to the end of the segment. Returns the reason for that
 * gap, or BT_REASON_NONE.
 */
enum bt_reason decode_with_libipt(struct insn_cache *insns, const struct pt_trace *trace,
				  const struct pt_segment *segment, struct decoded_segment *out);

#endif
