/* A packet's payload as text, for dumps. */
#ifndef DECODER_PT_PACKET_PACKET_TEXT_H
#define DECODER_PT_PACKET_PACKET_TEXT_H

#include "decoder/pt/packet/packet.h"

/* Writes the payload to `text`, whose `size` must be at least 64. */
void describe_packet(const struct packet *packet, char *text, size_t size);

#endif
