/* Tests how cycles and time are shared among runs, and which runs are rolled back. */
#include "tests/unit/unit.h"

#include <btplug/settle.h>
#include <support/util.h>

#include <inttypes.h>
#include <stdio.h>

#define RUN(count, ...)                                                                            \
	{                                                                                          \
		.type = BT_ITEM_RUN, .insns = (count), __VA_ARGS__                                 \
	}
#define STAMP(spent, over, tail)                                                                   \
	.flags = BT_HAS_CYCLES, .cycles = (spent), .cycle_insns = (over), .cycle_tail = (tail)
#define EXPECT_SETTLED(expected, ...)                                                              \
	expect_settled(expected, (const struct bt_item[]){ __VA_ARGS__ },                          \
		       sizeof((const struct bt_item[]){ __VA_ARGS__ }) / sizeof(struct bt_item))

/* "CYCLES/INSNS", after ~ if an estimate; then "+NANOSECONDS", and ! if it was rolled back. */
static bool describe(void *context, const struct bt_batch *batch)
{
	for (const struct bt_item *item = batch->items; item < batch->items + batch->count;
	     item++) {
		fputs(bt_item_has(item, BT_CYCLES_ESTIMATED) ? " ~" : " ", context);
		if (bt_item_has(item, BT_HAS_CYCLES))
			fprintf(context, "%" PRIu64 "/%" PRIu32, item->cycles, item->cycle_insns);
		else
			fputs("-", context);
		if (bt_item_has(item, BT_HAS_DURATION))
			fprintf(context, "+%" PRIu32, item->duration);
		fputs(bt_item_has(item, BT_ROLLED_BACK) ? "!" : "", context);
	}
	return true;
}

/* Checks the result for every batch size. */
static void expect_settled(const char *expected, const struct bt_item *items, size_t count)
{
	const struct bt_summary summary = {
		.source = BT_SOURCE_PT, .has_cycles = true, .has_time = true, .thread_count = 1
	};

	for (size_t step = 1; step <= count; step++) {
		char text[256] = "";
		FILE *out = fmemopen(text, sizeof(text), "w");
		struct bt_settler *settler =
			bt_settler_new(&summary, &(struct bt_settling){ true, describe, out });

		REQUIRE(out && settler);
		for (size_t i = 0; i < count; i += step)
			REQUIRE(bt_settler_add(
				settler,
				&(struct bt_batch){ &(struct bt_thread){ 0 }, .items = items + i,
						    .count = MIN(step, count - i) }));
		REQUIRE(bt_settler_flush(settler));
		bt_settler_free(settler);
		fclose(out);
		EXPECT_TEXT(text + 1, expected);
	}
}

TEST(attribution, an_interval_of_one_run_is_exact)
{
	EXPECT_SETTLED("9/3 4/2", RUN(3, STAMP(9, 3, 0)), RUN(2, STAMP(4, 2, 0)));
}

TEST(attribution, shares_go_by_instructions_and_add_up)
{
	EXPECT_SETTLED("~3/1 ~3/1 ~4/1 -", RUN(1), RUN(1), RUN(1, STAMP(10, 3, 0)), RUN(5));
	EXPECT_SETTLED("~2/2 ~6/6", RUN(2), RUN(6, STAMP(8, 8, 0)));
}

TEST(attribution, a_tail_belongs_to_the_next_interval)
{
	EXPECT_SETTLED("~16/4 ~2/1", RUN(4, STAMP(10, 1, 3)), RUN(1, STAMP(8, 4, 0)));
	EXPECT_SETTLED("~7/1", RUN(4, STAMP(7, 1, 3)));
}

TEST(attribution, cycles_without_instructions_are_kept)
{
	EXPECT_SETTLED("2/2 5/0", RUN(2, STAMP(2, 2, 0)), RUN(0, STAMP(5, 0, 0)));
}

TEST(attribution, nothing_is_shared_across_a_gap_or_a_pause)
{
	EXPECT_SETTLED("- - ~6/2", RUN(4), { .type = BT_ITEM_GAP }, RUN(2, STAMP(6, 0, 0)));
	EXPECT_SETTLED("- 900/0 6/2", RUN(4), { .type = BT_ITEM_PAUSE, STAMP(900, 0, 0) },
		       RUN(2, STAMP(6, 2, 0)));
}

TEST(attribution, time_is_shared_and_a_pause_keeps_its_own)
{
	EXPECT_SETTLED("- -+10 -+30 - - -+7", { .type = BT_ITEM_PAUSE, .time = 100 },
		       RUN(1, .time = 100), RUN(3, .time = 140), RUN(1, .time = 140),
		       { .type = BT_ITEM_PAUSE, .time = 900 }, RUN(2, .time = 907));
}

TEST(attribution, only_an_abort_rolls_a_transaction_back)
{
	EXPECT_SETTLED("- - -! -! -! -", RUN(1, .flags = BT_IN_TRANSACTION), RUN(1),
		       RUN(1, .flags = BT_IN_TRANSACTION), RUN(1, .flags = BT_IN_TRANSACTION),
		       RUN(1, .flags = BT_ABORTED), RUN(1));
}
