/* The vector searches and the instruction cache, each against the plain way. */
#include "decoder/base/index_sort.h"
#include "decoder/image/insn.h"
#include "decoder/pt/packet/packet.h"
#include "decoder/recording/recording.h"
#include "tests/fixture/must.h"
#include "tests/fixture/random.h"
#include "tests/fixture/raw_trace.h"
#include "tests/unit/unit.h"

#include <support/util.h>

enum {
	ROOM = 700,
	CODE_ADDRESS = 0x10000,
	CODE_SIZE = 1 << 17,
};

static void put_psb(uint8_t *at)
{
	for (size_t i = 0; i < PSB_SIZE; i++)
		at[i] = i % 2 ? 0x82 : 0x02;
}

TEST(pt_shortcuts, a_psb_is_found_at_any_offset_among_look_alikes)
{
	static const uint8_t fillers[] = { 0x00, 0x02, 0x82 };
	uint8_t bytes[ROOM];

	for (size_t i = 0; i < ARRAY_SIZE(fillers); i++) {
		for (size_t offset = 0; offset + PSB_SIZE <= ROOM; offset++) {
			const uint8_t *psb = bytes + offset;

			memset(bytes, fillers[i], ROOM);
			put_psb(bytes + offset);
			EXPECT_EQ(psb_find(bytes, bytes + ROOM), psb);
			EXPECT_EQ(psb_find_portably(bytes, bytes + ROOM), psb);
			EXPECT_EQ(psb_find(bytes, psb + PSB_SIZE), psb);
			EXPECT_EQ(psb_find(bytes, psb + PSB_SIZE - 1), NULL);
			EXPECT_EQ(psb_find(psb + 1, bytes + ROOM), NULL);
		}
	}
}

TEST(pt_shortcuts, padding_ends_at_any_offset)
{
	uint8_t bytes[ROOM];

	for (size_t offset = 0; offset < ROOM; offset++) {
		memset(bytes, 0, ROOM);
		bytes[offset] = (uint8_t)(1U << offset % 8);
		EXPECT_EQ(padding_skip(bytes, bytes + ROOM), bytes + offset);
		EXPECT_EQ(padding_skip_portably(bytes, bytes + ROOM), bytes + offset);
		EXPECT_EQ(padding_skip(bytes, bytes + offset / 2), bytes + offset / 2);
		EXPECT_EQ(padding_skip_portably(bytes, bytes + offset / 2), bytes + offset / 2);
	}
}

static bool are_same_blocks(struct block a, struct block b)
{
	return a.last == b.last && a.insns == b.insns && a.branch.size == b.branch.size &&
	       a.branch.kind == b.branch.kind && a.branch.target == b.branch.target;
}

/* Draws from few byte values, so that instructions often begin alike and then differ. */
static void make_code(uint8_t *code, struct random *random)
{
	static const uint8_t common[] = { 0x0f, 0x48, 0x66, 0x67, 0xf2, 0xf3, 0xc4, 0xc5, 0x62,
					  0x8f, 0xe8, 0xe9, 0xff, 0x84, 0x04, 0x05, 0xc7, 0xf7 };
	uint8_t chosen[24];

	for (size_t i = 0; i < ARRAY_SIZE(chosen); i++)
		chosen[i] = i % 2 ? common[random_below(random, ARRAY_SIZE(common))]
				  : (uint8_t)random_next(random);
	for (size_t i = 0; i < CODE_SIZE; i++)
		code[i] = chosen[random_below(random, ARRAY_SIZE(chosen))];
}

static size_t count_cache_errors(const struct bt_space *space)
{
	struct insn_cache cache = { 0 };
	size_t errors = 0;

	for (uint64_t at = CODE_ADDRESS; at < CODE_ADDRESS + CODE_SIZE; at++)
		errors += !are_same_blocks(block_scan_cached(&cache, space, at, at + 1, false),
					   block_scan(space, at, at + 1, false));
	CU_ASSERT(cache.choices.count > 1);
	insn_cache_free(&cache);
	return errors;
}

TEST(pt_shortcuts, cached_instructions_are_those_of_zydis)
{
	static uint8_t code[CODE_SIZE];
	uint8_t packets[PSB_SIZE];
	const struct raw_input input = { .packets = packets,
					 .size = PSB_SIZE,
					 .code = { { CODE_ADDRESS, code, CODE_SIZE } } };

	put_psb(packets);
	for (uint64_t seed = 0; seed < 40; seed++) {
		struct raw_trace trace;

		make_code(code, &(struct random){ seed });
		raw_trace_open(&trace, &input);
		REQUIRE(trace.recording);
		EXPECT_EQ(count_cache_errors(&trace.recording->timeline.shared), 0);
		raw_trace_close(&trace);
	}
}

static int by_number_then_index(const void *left, const void *right)
{
	const struct sort_entry *a = left, *b = right;

	return a->number != b->number ? COMPARE(a->number, b->number) : COMPARE(a->index, b->index);
}

TEST(pt_shortcuts, ordering_by_number_is_a_stable_sort)
{
	static const uint64_t masks[] = { 0, 0x3, 0xff0, 0x8000000000400001, UINT64_MAX };
	struct sort_entry ours[ROOM], theirs[ROOM];
	struct random random = { 1 };

	for (size_t i = 0; i < ARRAY_SIZE(masks); i++) {
		for (size_t j = 0; j < ROOM; j++)
			ours[j] = theirs[j] =
				(struct sort_entry){ random_next(&random) & masks[i], j };
		qsort(theirs, ROOM, sizeof(*theirs), by_number_then_index);
		REQUIRE(index_sort(ours, ROOM));
		EXPECT_EQ(memcmp(ours, theirs, sizeof(ours)), 0);
	}
}
