/*
 * Reads the commonest packets without bounds checks, for the hot loop. The caller makes sure that
 * QUICK_BYTES can be read.
 */
#ifndef DECODER_PT_PACKET_QUICK_PACKETS_H
#define DECODER_PT_PACKET_QUICK_PACKETS_H

#include "decoder/pt/packet/packet.h"

enum {
	QUICK_PADDING = 7,
	QUICK_BYTES = 2 + QUICK_PADDING + 9, /* a CYC of two bytes, padding, and a TIP */
	MTC_HEADER = 0x59,
	MTC_SIZE = 2,
};

static inline unsigned quick_padding_bits(uint64_t word)
{
	return (unsigned)__builtin_ctzll(word | UINT64_C(1) << 8 * QUICK_PADDING) & ~7U;
}

/*
 * Skips up to QUICK_PADDING bytes. Processors pad so that no packet spans two words, which a branch
 * predictor cannot foresee, so this has no branch.
 */
static inline const uint8_t *skip_quick_padding(const uint8_t *at)
{
	return at + quick_padding_bits(word_at(at)) / 8;
}

static inline bool is_quick_tip(uint8_t byte)
{
	return is_tip(byte) && ip_size(byte);
}

static inline bool is_tip_pgd(uint8_t byte)
{
	return (byte & 0x1f) == 0x01;
}

static inline bool is_tip_pge(uint8_t byte)
{
	return (byte & 0x1f) == 0x11;
}

/* Reads a CYC of one or two bytes. Returns the position after it, or NULL if there is none. */
static inline const uint8_t *read_quick_cyc(const uint8_t *at, unsigned *cycles)
{
	const unsigned first = at[0], is_long = first >> 2 & 1, second = at[1] & -is_long;

	*cycles = first >> 3 | second << 4;
	return is_cyc((uint8_t)first) && !(second & 1) ? at + 1 + is_long : NULL;
}

#endif
