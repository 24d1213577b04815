/* Branch stacks against the code. Entries are given newest first, as the hardware does. */
#include "tests/fixture/walked.h"
#include "tests/unit/unit.h"

#include <support/util.h>

#define KERNEL UINT64_C(0xffffffff81000000)

/* 1000 nop; 1001 je 1000; 1003 call 100b; 1008 jmp 1000; 100a nop; 100b syscall; 100d ret */
static const char code[] = "\x90\x74\xfd\xe8\x03\0\0\0\xeb\xf6\x90\x0f\x05\xc3";

#define LOOP .from = 0x1001, .to = 0x1000
#define CALL .from = 0x1003, .to = 0x100b
#define RET .from = 0x100d, .to = 0x1008
#define JUMP .from = 0x1008, .to = 0x1000

static const uint64_t user = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER;

static struct bt_totals expect_stack(uint64_t filter, const struct bt_stack_entry *entries,
				     size_t count, const char *expected, unsigned line)
{
	struct perf_builder builder;
	struct walked walked;

	pb_open(&builder, NULL);
	pb_lbr_event(&builder, filter);
	pb_sample(&builder, 0x1000, entries, count);
	pb_finish(&builder);
	walked_open(&walked, builder.path, code, sizeof(code) - 1);
	unit_expect_text(walked_walk(&walked, (struct bt_walk){ 0 }) + strlen("100/-: sample; "),
			 expected, __FILE__, line);
	walked_close(&walked);
	pb_close(&builder);
	return walked.totals;
}

#define EXPECT_STACK(filter, expected, ...)                                                        \
	expect_stack(filter, (struct bt_stack_entry[]){ __VA_ARGS__ },                             \
		     ARRAY_SIZE(((struct bt_stack_entry[]){ __VA_ARGS__ })), expected, __LINE__)

TEST(lbr, a_run_takes_the_newer_entrys_cycles_and_its_kind_from_the_code)
{
	const struct bt_totals totals = EXPECT_STACK(
		user,
		"jump 1008>1000 cycles=9; 1000+3 call 1003>100b cycles=7; 100b+2 ret 100d>1008",
		{ RET }, { CALL, .cycles = 7, .mispredicted = 1 }, { JUMP, .cycles = 9 });

	EXPECT_EQ(totals.instructions, 5);
	EXPECT_EQ(totals.branches, 3);
	EXPECT_EQ(totals.runs, 2);
	EXPECT_EQ(totals.mispredicted, 1);
}

TEST(lbr, equal_entries_are_a_tight_loop_if_the_code_allows)
{
	EXPECT_EQ(EXPECT_STACK(user, "cond 1001>1000; 1000+2 cond 1001>1000", { LOOP }, { LOOP })
			  .rejected_runs,
		  0);
}

TEST(lbr, equal_entries_are_a_repeat_if_it_does_not)
{
	const struct bt_totals totals = EXPECT_STACK(
		user, "jump 1008>1000; jump 1008>1000 (repeated entry)", { JUMP }, { JUMP });

	EXPECT_EQ(totals.rejected_runs, 1);
	EXPECT_EQ(totals.branches, 1);
}

TEST(lbr, impossible_runs_are_rejected)
{
	EXPECT_STACK(user, "call 1003>100b; cond 1001>1000 (run goes backwards)", { LOOP },
		     { CALL });
	EXPECT_STACK(user, "cond 1001>1000; ret 100d>1008 (run does not fit the code)", { RET },
		     { LOOP });
	/* Into the middle of the call, and from an instruction that is no branch. */
	EXPECT_STACK(user, "cond 1001>1000; ? 1005>1000 (run does not fit the code)",
		     { .from = 0x1005, .to = 0x1000 }, { LOOP });
	EXPECT_STACK(user, "cond 1001>1000; ? 1000>1008 (run does not fit the code)",
		     { .from = 0x1000, .to = 0x1008 }, { LOOP });
}

TEST(lbr, a_system_call_is_inside_a_run_only_if_the_kernel_is_filtered_out)
{
	EXPECT_STACK(PERF_SAMPLE_BRANCH_ANY,
		     "call 1003>100b; ret 100d>1008 (run does not fit the code)", { RET },
		     { CALL });
}

TEST(lbr, an_interrupt_leaves_before_its_instruction)
{
	EXPECT_STACK(PERF_SAMPLE_BRANCH_ANY,
		     "jump 1008>1000; 1000+2 interrupt 1003>ffffffff81000000",
		     { .from = 0x1003, .to = KERNEL }, { JUMP });
}

TEST(lbr, a_kernel_source_in_a_user_stack_gives_no_run)
{
	EXPECT_STACK(
		user,
		"jump 1008>1000; ? ffffffff81000000>1001 (run crosses into the kernel); 1001+1 cond 1001>1000",
		{ LOOP }, { .from = KERNEL, .to = 0x1001 }, { JUMP });
}

TEST(lbr, neighbours_of_a_wrong_path_entry_join_up)
{
	const struct bt_totals totals =
		EXPECT_STACK(user, "jump 1008>1000; cond 1001>1000; 1000+3 call 1003>100b",
			     { CALL }, { LOOP, .speculation = BT_SPEC_WRONG_PATH }, { JUMP });

	EXPECT_EQ(totals.wrong_path, 1);
	EXPECT_EQ(totals.branches, 2);
	EXPECT_EQ(totals.instructions, 3);
}

TEST(lbr, an_entry_that_was_not_taken_lies_inside_a_run)
{
	const struct bt_totals totals = EXPECT_STACK(
		user, "jump 1008>1000; 1000+3 call 1003>100b cycles=7", { CALL, .cycles = 4 },
		{ .from = 0x1001, .to = 0x1003, .cycles = 3, .not_taken = 1 }, { JUMP });

	EXPECT_EQ(totals.not_taken, 1);
	EXPECT_EQ(totals.padding, 0);
}

TEST(lbr, padding_is_no_branch_whatever_its_flags)
{
	const struct bt_totals totals =
		EXPECT_STACK(user, "cond 1001>1000; cond 1001>1000", { LOOP },
			     { .mispredicted = 1, .cycles = 5 }, { LOOP });

	EXPECT_EQ(totals.entries, 3);
	EXPECT_EQ(totals.padding, 1);
	EXPECT_EQ(totals.mispredicted, 0);
}

TEST(lbr, an_abort_ends_a_run_where_it_strikes)
{
	EXPECT_STACK(user, "jump 1008>1000 tx; 1000+2 abort 1003>100a aborted",
		     { .from = 0x1003, .to = 0x100a, .aborted = 1 }, { JUMP, .in_transaction = 1 });
}

TEST(lbr, filtered_and_call_stacks_give_no_runs)
{
	EXPECT_STACK(PERF_SAMPLE_BRANCH_COND, "cond 1001>1000; cond 1001>1000", { LOOP }, { LOOP });
	EXPECT_STACK(PERF_SAMPLE_BRANCH_CALL_STACK, "call 1003>100b; call 1003>100b", { CALL },
		     { CALL });
}

TEST(lbr, without_code_the_saved_type_gives_the_kind)
{
	EXPECT_STACK(user, "? 5000>6000; ind_call 6004>7000 (no code to check the run)",
		     { .from = 0x6004, .to = 0x7000, .type = PERF_BR_IND_CALL, .reserved = 5 },
		     { .from = 0x5000, .to = 0x6000 });
}
