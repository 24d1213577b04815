/* Turns a decode error into a gap, and finds where decoding can resume after it. */
#ifndef DECODER_PT_FAST_RECOVERY_H
#define DECODER_PT_FAST_RECOVERY_H

#include "decoder/pt/fast/events.h"

enum outcome fast_packet_while_lost(struct segment_decoder *decoder, const struct packet *packet);

/* Adds what packets have proved of the current run. */
void fast_add_proven_part(struct fast_decoder *fast);

enum bt_reason fast_reason_for(const struct segment_decoder *decoder, enum outcome outcome);

/* Turns a decode error into a gap. Returns false if the segment should go to libipt instead. */
bool fast_make_gap(struct segment_decoder *decoder, enum outcome outcome);

#endif
