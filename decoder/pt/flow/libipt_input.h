/*
 * Copies a segment's packets for libipt. The installed version may be older than the processor, so
 * the packets that it might not know or might misread, none of which changes control flow, are
 * left out.
 */
#ifndef DECODER_PT_FLOW_LIBIPT_INPUT_H
#define DECODER_PT_FLOW_LIBIPT_INPUT_H

#include "decoder/pt/packet/segment.h"

struct libipt_input {
	uint8_t *begin; /* the caller frees this */
	uint8_t *end;
	bool damaged; /* an invalid packet follows `end` */
};

/* Returns false on allocation failure. */
bool libipt_input_prepare(struct libipt_input *input, const struct pt_trace *trace,
			  const struct pt_segment *segment);

#endif
