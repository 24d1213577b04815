/* Chooses the processor errata that decoding works around. */
#ifndef DECODER_PT_PACKET_ERRATA_H
#define DECODER_PT_PACKET_ERRATA_H

#include <intel-pt.h>

/* The processor may be unknown, or newer than the installed libipt. */
struct pt_errata errata_of(const struct pt_cpu *cpu);

#endif
