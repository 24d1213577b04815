/* Tests how much memory decoding takes, and what happens when an allocation fails. */
#include "decoder/pt/fast/state.h"
#include "decoder/pt/schedule.h"
#include "decoder/recording/recording.h"
#include "tests/unit/sequence.h"

TEST(pt_memory, a_timed_step_that_cannot_be_made_ends_the_segment)
{
	struct pt_builder pt = psb_at(0x1000);
	struct pt_segment segment;
	struct decoded_segment out = { 0 };
	struct fast_task task = { .segment = &segment, .out = &out };
	struct decode_cache cache = { 0 };
	struct raw_trace trace;
	struct schedule schedule;
	struct fast_decoder *fast;

	ptb_tnt(&pt, "TT");
	ptb_value(&pt, ppt_cyc, 9);
	leave_loop(&pt);
	raw_trace_open(&trace, &(struct raw_input){ .packets = pt.bytes.items,
						    .size = pt.bytes.count,
						    .code = { LOOP } });
	REQUIRE(schedule_init(&schedule, &trace.recording->trace, &(struct bt_selection){ 0 }, 0) &&
		schedule_next(&schedule, &segment, &(struct heap_entry){ 0 }) &&
		cache_prepare(&cache));
	REQUIRE((fast = fast_in_lane(&cache, 0)));
	fast_begin(fast, &cache, schedule.trace, &task);
	/* Poison the log, so that reading a step that was never taken goes outside the arena. */
	memset(fast->log.steps, 0xc0, sizeof(fast->log.steps));
	REQUIRE(fast_continue(fast) && fast_continue(fast));
	while (cache_alloc(&cache, CACHE_GRAIN))
		continue;
	EXPECT_EQ(fast_continue(fast), false);
	EXPECT_EQ(out.out_of_memory, true);
	decoded_free(&out);
	cache_free(&cache);
	segment_release(&segment);
	schedule_free(&schedule);
	raw_trace_close(&trace);
	ptb_free(&pt);
}

static bool note_and_stop(void *context, uint64_t done, uint64_t total)
{
	(void)total;
	*(uint64_t *)context = done;
	return false;
}

/* Progress tells how much trace has been given to the threads. */
TEST(pt_memory, many_threads_get_no_further_ahead_than_a_few)
{
	enum {
		SEGMENTS = 80,
		SEGMENT_BYTES = 16 << 10
	};
	struct pt_builder pt = { 0 };
	struct raw_trace trace;
	uint64_t ahead = 0;

	for (int segment = 0; segment < SEGMENTS; segment++) {
		ptb_psb_at(&pt, 0x1000);
		for (int packet = 0; packet < SEGMENT_BYTES; packet++)
			ptb_tnt(&pt, "T");
	}
	raw_trace_open(&trace, &(struct raw_input){ .packets = pt.bytes.items,
						    .size = pt.bytes.count,
						    .code = { LOOP } });
	EXPECT_EQ(bt_history_walk(trace.recording,
				  &(struct bt_walk){ .jobs = 64,
						     .progress = note_and_stop,
						     .context = &ahead },
				  &trace.error),
		  BT_WALK_STOPPED);
	EXPECT_EQ(ahead / SEGMENT_BYTES, 6);
	raw_trace_close(&trace);
	ptb_free(&pt);
}
