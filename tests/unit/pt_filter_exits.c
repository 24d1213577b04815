/* Totals of traces behind an address filter, whose pauses the fast path counts without items. */
#include "tests/fixture/raw_trace.h"
#include "tests/unit/sequence.h"

enum {
	TRIPS = 100,
	LIBRARY = 0x2000,
};

/*
 * 1000 je 1002; 1002 call 1010; 1007 call 2000; 100c jmp 1000;
 * 100e ret; 100f nop; 1010 jmp *%rax
 */
static const uint8_t program[] = { 0x74, 0x00, 0xe8, 0x09, 0x00, 0x00, 0x00, 0xe8, 0xf4,
				   0x0f, 0x00, 0x00, 0xeb, 0xf2, 0xc3, 0x90, 0xff, 0xe0 };
static const uint8_t library[] = { 0x90, 0xc3 };

static void pause_between(struct pt_builder *pt, uint64_t target, uint64_t entry)
{
	ptb_ip(pt, ppt_tip_pgd, target);
	for (size_t i = pt->bytes.count % 13; i; i--)
		ptb_bare(pt, ppt_pad);
	ptb_ip(pt, ppt_tip_pge, entry);
}

static void expect_totals(void (*trip)(struct pt_builder *pt), struct bt_totals each)
{
	struct pt_builder pt = { 0 };
	struct raw_trace trace;
	struct bt_totals totals;

	ptb_psb_at(&pt, 0x1000);
	for (int i = 0; i < TRIPS; i++)
		trip(&pt);
	ptb_disable_at(&pt, 0x1000);
	raw_trace_open(&trace,
		       &(struct raw_input){ pt.bytes.items, pt.bytes.count,
					    .code = { { 0x1000, program, sizeof(program) },
						      { LIBRARY, library, sizeof(library) } } });
	REQUIRE(bt_history_count(trace.recording, &(struct bt_walk){ 0 }, &totals, &trace.error) ==
		BT_WALK_WHOLE);
	EXPECT_EQ(totals.instructions, TRIPS * each.instructions);
	EXPECT_EQ(totals.branches, TRIPS * each.branches);
	EXPECT_EQ(totals.pauses, TRIPS * each.pauses);
	EXPECT_EQ(totals.gaps, TRIPS * each.gaps);
	EXPECT_EQ(totals.fast_segments, 1);
	raw_trace_close(&trace);
	ptb_free(&pt);
}

static void leave_by_stub_and_by_call(struct pt_builder *pt)
{
	ptb_tnt(pt, "T");
	pause_between(pt, 0x7000, 0x1007);
	pause_between(pt, LIBRARY, 0x100c);
}

TEST(pt_filter_exits, an_indirect_jump_and_a_direct_call_leave)
{
	expect_totals(leave_by_stub_and_by_call,
		      (struct bt_totals){ .instructions = 5, .branches = 3, .pauses = 2 });
}

static void return_after_the_pause(struct pt_builder *pt)
{
	ptb_tnt(pt, "T");
	pause_between(pt, 0x7000, 0x100e);
	ptb_tnt(pt, "T");
	pause_between(pt, LIBRARY, 0x1000);
}

TEST(pt_filter_exits, a_call_before_the_pause_can_have_a_compressed_return)
{
	expect_totals(return_after_the_pause,
		      (struct bt_totals){ .instructions = 5, .branches = 3, .pauses = 2 });
}

static void come_back_in_missing_code(struct pt_builder *pt)
{
	ptb_tnt(pt, "T");
	pause_between(pt, 0x7000, 0x5000);
	pause_between(pt, 0x7000, 0x1000);
}

TEST(pt_filter_exits, missing_code_after_a_pause_is_a_gap)
{
	expect_totals(come_back_in_missing_code,
		      (struct bt_totals){ .instructions = 3, .branches = 2, .gaps = 1 });
}
