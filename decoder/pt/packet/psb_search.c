#include "decoder/pt/packet/psb_search.h"

#include "decoder/pt/packet/packet.h"

#include <support/util.h>

#include <immintrin.h>

#define PSB_WORD_SHIFTED UINT64_C(0x0282028202820282)
#define WITH_AVX2 __attribute__((target("avx2")))

enum {
	VECTOR = 32,
	STRIDE = 4 * VECTOR,
	/* A processor's own prefetching stops at the end of each page of a mapped file. */
	LOOK_AHEAD = 4096,
};

/*
 * `at` is a word of the PSB pattern. The packet before a PSB can end in the
 * same bytes and the packet after it cannot begin with them, so the PSB is the
 * last 16 bytes of the repetition.
 */
static const uint8_t *psb_around(const uint8_t *begin, const uint8_t *at, const uint8_t *end)
{
	at += *at == 0x82;
	while (end - at >= 2 && at[0] == 0x02 && at[1] == 0x82)
		at += 2;
	if (at - begin < PSB_SIZE || word_at(at - PSB_SIZE) != PSB_WORD ||
	    word_at(at - 8) != PSB_WORD)
		return NULL;
	return at - PSB_SIZE;
}

static bool is_psb_word(const uint8_t *at)
{
	const uint64_t word = word_at(at);

	return word == PSB_WORD || word == PSB_WORD_SHIFTED;
}

/* Tests every eighth byte only, since a PSB must wholly contain one of those words. */
static const uint8_t *find_among_words(const uint8_t *begin, const uint8_t *at, const uint8_t *past,
				       const uint8_t *end)
{
	for (const uint8_t *psb; past - at >= 8; at += 8)
		if (unlikely(is_psb_word(at)) && (psb = psb_around(begin, at, end)))
			return psb;
	return NULL;
}

const uint8_t *psb_find_portably(const uint8_t *begin, const uint8_t *end)
{
	return find_among_words(begin, begin, end, end);
}

WITH_AVX2 static __m256i vector_at(const uint8_t *at)
{
	return _mm256_loadu_si256((const __m256i *)at);
}

/* Marks the words whose bytes are all 0x02 or 0x82. */
WITH_AVX2 static __m256i likely_psb_words(const uint8_t *at)
{
	return _mm256_cmpeq_epi64(_mm256_and_si256(vector_at(at), _mm256_set1_epi8(0x7f)),
				  _mm256_set1_epi8(0x02));
}

WITH_AVX2 static const uint8_t *psb_find_with_avx2(const uint8_t *begin, const uint8_t *end)
{
	const uint8_t *at = begin;

	for (const uint8_t *psb; end - at >= STRIDE; at += STRIDE) {
		__m256i marked = _mm256_setzero_si256();

#pragma GCC unroll 4
		for (size_t i = 0; i < STRIDE; i += VECTOR)
			marked = _mm256_or_si256(marked, likely_psb_words(at + i));
		__builtin_prefetch((const void *)((uintptr_t)at + LOOK_AHEAD));
		__builtin_prefetch((const void *)((uintptr_t)at + LOOK_AHEAD + STRIDE / 2));
		if (unlikely(_mm256_movemask_epi8(marked)) &&
		    (psb = find_among_words(begin, at, at + STRIDE, end)))
			return psb;
	}
	return find_among_words(begin, at, end, end);
}

const uint8_t *psb_find(const uint8_t *begin, const uint8_t *end)
{
	return __builtin_cpu_supports("avx2") ? psb_find_with_avx2(begin, end)
					      : psb_find_portably(begin, end);
}

const uint8_t *psb_find_last(const uint8_t *begin, const uint8_t *end)
{
	for (const uint8_t *at = end, *psb; at - begin >= 8; at -= 8)
		if (unlikely(is_psb_word(at - 8)) && (psb = psb_around(begin, at - 8, end)))
			return psb;
	return NULL;
}

const uint8_t *padding_skip_portably(const uint8_t *at, const uint8_t *end)
{
	for (; end - at >= 8; at += 8)
		if (word_at(at))
			return at + __builtin_ctzll(word_at(at)) / 8;
	while (at < end && !*at)
		at++;
	return at;
}

WITH_AVX2 static const uint8_t *padding_skip_with_avx2(const uint8_t *at, const uint8_t *end)
{
	for (; end - at >= VECTOR; at += VECTOR) {
		const unsigned others = ~(unsigned)_mm256_movemask_epi8(
			_mm256_cmpeq_epi8(vector_at(at), _mm256_setzero_si256()));

		if (others)
			return at + __builtin_ctz(others);
	}
	return padding_skip_portably(at, end);
}

const uint8_t *padding_skip(const uint8_t *at, const uint8_t *end)
{
	return __builtin_cpu_supports("avx2") ? padding_skip_with_avx2(at, end)
					      : padding_skip_portably(at, end);
}
