/* The private clock items reach the settler, and no visitor beyond it. */
#include "decoder/history/walk.h"
#include "decoder/profile/profile_walk.h"
#include "tests/fixture/walked.h"
#include "tests/unit/unit.h"

enum {
	TRIPS = 50
};

struct seen {
	uint64_t runs;
	uint64_t clock_items;
	uint64_t ptwrites;
};

static bool count_items(void *context, const struct bt_batch *batch)
{
	struct seen *seen = context;

	for (size_t i = 0; i < batch->count; i++) {
		seen->runs += batch->items[i].type == BT_ITEM_RUN;
		seen->clock_items += batch->items[i].type == ITEM_CLOCK;
		seen->ptwrites += batch->items[i].type == BT_ITEM_PTWRITE;
	}
	return true;
}

static bool count_runs(void *context, const struct counted_run *counted)
{
	((struct seen *)context)->runs += counted->count;
	return true;
}

/* The clock advances before each trip of a loop, and a system call follows the loop. */
static void open_timed_loop(struct perf_builder *file, struct walked *walked)
{
	/* 1000 nop; 1001 je 1000; 1003 syscall */
	static const char code[] = "\x90\x74\xfd\x0f\x05";
	struct pt_builder pt = { 0 };

	pb_open(file, NULL);
	pb_pt_event(file, false, false);
	ptb_psb_off(&pt);
	ptb_value(&pt, ppt_tsc, 100);
	ptb_enable(&pt, WALKED_CODE_ADDRESS);
	for (uint64_t trip = 1; trip <= TRIPS; trip++) {
		ptb_value(&pt, ppt_tsc, 100 + 10 * trip);
		ptb_tnt(&pt, "T");
	}
	ptb_tnt(&pt, "N");
	ptb_bare(&pt, ppt_tip_pgd);
	pb_trace(file, 0, pt.bytes.items, pt.bytes.count);
	ptb_free(&pt);
	pb_finish(file);
	walked_open(walked, file->path, code, sizeof(code) - 1);
}

TEST(pt_clock_items, they_end_at_the_settler)
{
	struct seen inner = { 0 }, profiled = { 0 }, plain = { 0 };
	struct run_counter *counter = run_counter_new(&(struct run_counter_options){
		.take = count_runs, .context = &inner, .has_durations = true });
	struct perf_builder file;
	struct walked walked;

	open_timed_loop(&file, &walked);
	REQUIRE(counter && walked.recording);
	EXPECT_EQ(walk_recording(walked.recording,
				 &(struct bt_walk){ .visit = count_items, .context = &inner },
				 (struct walk_request){ WALK_RUN_COUNTS, .run_counter = counter },
				 &walked.error),
		  BT_WALK_WHOLE);
	EXPECT_EQ(inner.clock_items, 1);
	EXPECT_EQ(inner.ptwrites, 0);

	REQUIRE(profile_walk_with(walked.recording, &(struct bt_walk){ 0 }, count_items, &profiled,
				  (struct profile_walk_options){ .count = count_runs },
				  &walked.error));
	EXPECT_EQ(profiled.runs, TRIPS + 1);
	EXPECT_EQ(profiled.clock_items + profiled.ptwrites, 0);

	EXPECT_EQ(bt_history_walk(walked.recording,
				  &(struct bt_walk){ .ptwrites = true,
						     .visit = count_items,
						     .context = &plain },
				  &walked.error),
		  BT_WALK_WHOLE);
	EXPECT_EQ(plain.runs, TRIPS + 1);
	EXPECT_EQ(plain.clock_items + plain.ptwrites, 0);

	run_counter_free(counter);
	walked_close(&walked);
	pb_close(&file);
}
