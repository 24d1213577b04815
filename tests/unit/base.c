/* The containers and helpers of decoder/base/ and include/support/. */
#include "decoder/base/heap.h"
#include "decoder/base/pool.h"
#include "decoder/base/reader.h"
#include "decoder/base/warnings.h"
#include "tests/unit/unit.h"

#include <support/map.h>
#include <support/record_builder.h>

TEST(base, a_reader_stays_failed_and_gives_zeroes)
{
	struct reader reader = reader_of("\x01\x02\x03", 3);

	EXPECT_EQ(read_u16(&reader), 0x0201);
	EXPECT_EQ(read_u16(&reader), 0);
	EXPECT_EQ(read_u8(&reader), 0);
	CU_ASSERT(reader.failed);
	reader = reader_of("abc", 3);
	EXPECT_TEXT(read_string(&reader), "");
	reader = reader_of("12345678", 8);
	CU_ASSERT(!read_array(&reader, UINT64_C(1) << 61, 8));
	reader = reader_of("\xe5\x8e\x26\x7f", 4);
	EXPECT_EQ(read_leb128(&reader, false), 624485);
	EXPECT_EQ(read_leb128(&reader, true), -1);
}

TEST(base, a_map_keeps_all_64_bits_of_both_keys)
{
	struct map map = { 0 };

	for (uint64_t i = 0; i < 5000; i++)
		REQUIRE(map_put(&map, i << 48, i % 2, i + 1));
	for (uint64_t i = 0; i < 5000; i++) {
		EXPECT_EQ(map_get(&map, i << 48, i % 2), i + 1);
		EXPECT_EQ(map_get(&map, i << 48, 1 - i % 2), 0);
	}
	map_free(&map);
}

TEST(base, a_heap_orders_by_key_then_id)
{
	struct heap_entry last = { 0, 0 };
	heap_t heap = { 0 };

	for (uint32_t id = 1; id <= 300; id++)
		REQUIRE(heap_push(&heap, id * 37 % 11, id));
	while (heap.count) {
		const struct heap_entry next = heap_pop(&heap);

		CU_ASSERT(heap_before(last, next));
		last = next;
	}
	vec_free(&heap);
}

static void square(void *context, unsigned worker, size_t slot)
{
	uint64_t *slots = context;

	(void)worker;
	slots[slot] *= slots[slot];
}

TEST(base, a_pool_hands_jobs_back_in_order)
{
	uint64_t slots[7], submitted = 0;
	struct pool *pool = pool_new(4, 7, square, slots);
	size_t slot;

	REQUIRE(pool);
	for (uint64_t collected = 0; collected < 2000; collected++) {
		for (; pool_free_slot(pool, &slot); pool_submit(pool))
			slots[slot] = submitted++;
		REQUIRE(pool_oldest(pool, &slot));
		pool_wait(pool);
		pool_collect(pool);
		EXPECT_EQ(slots[slot], collected * collected);
	}
	pool_free(pool);
}

TEST(base, a_warning_that_recurs_is_counted)
{
	static struct warnings warnings;

	for (int i = 0; i < 3; i++)
		warn(&warnings, "bad at %d", i);
	EXPECT_EQ(warnings.count, 1);
	EXPECT_TEXT(warnings.texts[0], "bad at 0 (and 2 more like it)");
}

TEST(base, a_record_builder_pads_strings_and_refuses_overflow)
{
	struct largest_record record;
	struct record_builder builder = record_builder_begin(&record, 40, PERF_RECORD_COMM, 0);

	record_builder_put_pair(&builder, 1, 2);
	record_builder_put_string(&builder, "12345678", 8);
	EXPECT_EQ(record.header.size, 32);
	CU_ASSERT(!memcmp(record.body,
			  "\1\0\0\0\2\0\0\0"
			  "12345678\0\0\0\0\0\0\0",
			  24));
	record_builder_put_u64(&builder, 3);
	CU_ASSERT(!builder.overflowed);
	record_builder_put(&builder, "x", 1);
	CU_ASSERT(builder.overflowed);
	EXPECT_EQ(record.header.size, 40);
}
