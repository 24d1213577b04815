/*
 * Searches a trace for PSB packets and skips padding, without decoding it. AVX2 is used if the
 * processor has it; the portable forms are exported for the tests.
 */
#ifndef DECODER_PT_PACKET_PSB_SEARCH_H
#define DECODER_PT_PACKET_PSB_SEARCH_H

#include <stdint.h>
#include <string.h>

#define PSB_WORD UINT64_C(0x8202820282028202)

static inline uint64_t word_at(const uint8_t *at)
{
	uint64_t word;

	memcpy(&word, at, sizeof(word));
	return word;
}

/* These return the first or the last PSB that lies wholly in the range, or NULL. */
const uint8_t *psb_find(const uint8_t *begin, const uint8_t *end);
const uint8_t *psb_find_portably(const uint8_t *begin, const uint8_t *end);
const uint8_t *psb_find_last(const uint8_t *begin, const uint8_t *end);

/* These return the first byte that is not 0, or `end`. */
const uint8_t *padding_skip(const uint8_t *at, const uint8_t *end);
const uint8_t *padding_skip_portably(const uint8_t *at, const uint8_t *end);

#endif
