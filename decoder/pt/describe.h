/* A packet's payload as text, for dumps. */
#ifndef DECODER_PT_DESCRIBE_H
#define DECODER_PT_DESCRIBE_H

#include "decoder/pt/packet.h"

/* `size` is at least 64. */
void describe_packet(const struct packet *packet, char *text, size_t size);

#endif
