/*
 * The quick modes (-q and -qq). They list only the addresses that packets state, so they do not
 * need the program's code.
 */
#ifndef DECODER_PT_FLOW_QUICK_DECODER_H
#define DECODER_PT_FLOW_QUICK_DECODER_H

#include "decoder/pt/flow/item_builder.h"

static inline bool detail_is_quick(enum bt_detail detail)
{
	return detail == BT_DETAIL_PACKETS || detail == BT_DETAIL_PSB;
}

/* Adds a BT_ITEM_ADDRESS for each address that `detail` asks for. */
void decode_addresses(const struct pt_trace *trace, const struct pt_segment *segment,
		      enum bt_detail detail, struct decoded_segment *out);

#endif
