/* Times that cycles give in a trace without CBR packets. One TSC tick is one nanosecond here. */
#include "tests/fixture/walked.h"
#include "tests/unit/sequence.h"

#include <inttypes.h>

struct times {
	char text[128];
	size_t used;
};

static bool note_times(void *context, const struct bt_batch *batch)
{
	struct times *times = context;

	for (size_t i = 0; i < batch->count; i++)
		if (batch->items[i].kind == BT_KIND_COND)
			times->used += (size_t)snprintf(
				times->text + times->used, sizeof(times->text) - times->used,
				"%s%" PRIu64, times->used ? " " : "", batch->items[i].time);
	return true;
}

/* Checks the time of each trip of LOOP with both decoders, and frees the packets. */
static void expect_times(struct pt_builder *pt, const char *expected)
{
	const struct raw_code code = LOOP;
	struct perf_builder file;
	struct walked walked;

	pb_open(&file, NULL);
	file.has_cycles = true;
	pb_pt_event(&file, false, false);
	pb_trace(&file, 0, pt->bytes.items, pt->bytes.count);
	ptb_free(pt);
	pb_finish(&file);
	walked_open(&walked, file.path, code.bytes, code.size);
	REQUIRE(walked.recording);
	for (int slow = 0; slow < 2; slow++) {
		struct times times = { 0 };
		const struct bt_walk walk = { .libipt_only = slow,
					      .visit = note_times,
					      .context = &times };

		EXPECT_EQ(bt_history_walk(walked.recording, &walk, &walked.error), BT_WALK_WHOLE);
		EXPECT_TEXT(times.text, expected);
	}
	walked_close(&walked);
	pb_close(&file);
}

static void timed_psb(struct pt_builder *pt, uint64_t tsc)
{
	ptb_bare(pt, ppt_psb);
	ptb_value(pt, ppt_tsc, tsc);
	ptb_value(pt, ppt_tma, 0);
	ptb_mode_exec(pt, ptem_64bit);
	ptb_ip(pt, ppt_fup, 0x1000);
	ptb_bare(pt, ppt_psbend);
}

static void trip(struct pt_builder *pt, uint64_t cycles)
{
	ptb_value(pt, ppt_cyc, cycles);
	ptb_tnt(pt, "T");
}

/* An MTC comes every 80 ticks: after 160 cycles, and then after 40. */
TEST(pt_calibration, each_mtc_interval_has_its_own_rate_and_the_last_one_lasts)
{
	struct pt_builder pt = { 0 };

	timed_psb(&pt, 1000);
	trip(&pt, 40);
	ptb_value(&pt, ppt_cyc, 120);
	ptb_value(&pt, ppt_mtc, 1);
	trip(&pt, 10);
	ptb_value(&pt, ppt_cyc, 30);
	ptb_value(&pt, ppt_mtc, 2);
	trip(&pt, 5);
	expect_times(&pt, "1020 1100 1170");
}

TEST(pt_calibration, without_mtc_the_next_psb_gives_the_rate_and_the_last_segment_has_the_first)
{
	struct pt_builder pt = { 0 };

	timed_psb(&pt, 1000);
	trip(&pt, 100);
	trip(&pt, 300);
	timed_psb(&pt, 1100);
	trip(&pt, 10);
	trip(&pt, 40);
	timed_psb(&pt, 1200);
	trip(&pt, 40);
	expect_times(&pt, "1025 1100 1120 1200 1210");
}

TEST(pt_calibration, time_in_which_the_thread_may_have_slept_gives_no_rate)
{
	struct pt_builder pt = { 0 };

	timed_psb(&pt, 1000);
	trip(&pt, 80);
	ptb_value(&pt, ppt_mtc, 1);
	trip(&pt, 10);
	ptb_disable_at(&pt, 0x1000);
	ptb_value(&pt, ppt_tsc, 90000);
	ptb_enable(&pt, 0x1000);
	trip(&pt, 7);
	expect_times(&pt, "1080 1090 90007");
}
