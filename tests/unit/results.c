/* Tests which requests reuse a result. A walk reports progress, and so shows that it happened. */
#include "plugin/view/results.h"

#include "tests/unit/sequence.h"

static bool note_walk(void *context, uint64_t done, uint64_t total)
{
	(void)done;
	(void)total;
	*(bool *)context = true;
	return true;
}

static bool walks_for_profile(struct results *results, const struct raw_trace *trace,
			      struct bt_selection selection, unsigned omissions)
{
	bool has_walked = false;
	const struct bt_walk walk = { .selection = selection,
				      .progress = note_walk,
				      .context = &has_walked };
	struct bt_error error;

	REQUIRE(results_profile(results, trace->recording, &walk, omissions, &error));
	return has_walked;
}

static bool count_part(void *count, const struct bt_calltree *tree)
{
	*(unsigned *)count += bt_calltree_counts(tree)->total.insns > 0;
	return true;
}

static bool walks_for_tree(struct results *results, const struct raw_trace *trace,
			   struct bt_selection selection, const struct bt_calltree_options *options)
{
	bool has_walked = false;
	const struct bt_walk walk = { .selection = selection,
				      .progress = note_walk,
				      .context = &has_walked };
	struct bt_error error;

	REQUIRE(results_call_tree(results, trace->recording, &walk, options, &error));
	return has_walked;
}

static void open_loop(struct raw_trace *trace, struct pt_builder *pt)
{
	*pt = psb_at(0x1000);
	ptb_tnt(pt, "TT");
	leave_loop(pt);
	raw_trace_open(trace, &(struct raw_input){ .packets = pt->bytes.items,
						   .size = pt->bytes.count,
						   .code = { LOOP } });
}

TEST(results, a_profile_is_reused_for_the_same_selection_only)
{
	static const int32_t tid = BT_NO_ID;
	const struct bt_selection all = { 0 }, one = { .tids = &tid, .tid_count = 1 };
	struct results results = { .is_kept = true };
	struct pt_builder pt;
	struct raw_trace trace;

	open_loop(&trace, &pt);
	EXPECT_EQ(walks_for_profile(&results, &trace, all, BT_WITHOUT_BRANCHES), true);
	EXPECT_EQ(walks_for_profile(&results, &trace, all, 0), false);
	CU_ASSERT(bt_profile_counts(results.profile)->branch_count > 0);
	EXPECT_EQ(walks_for_profile(&results, &trace, one, 0), true);
	EXPECT_EQ(walks_for_profile(&results, &trace, one, BT_WITHOUT_DURATIONS), false);
	results_free(&results);
	EXPECT_EQ(walks_for_profile(&results, &trace, one, 0), true);
	results_free(&results);
	raw_trace_close(&trace);
	ptb_free(&pt);
}

TEST(results, a_call_tree_is_reused_beside_a_profile_and_visited_again)
{
	static const int32_t tid = BT_NO_ID;
	const struct bt_selection all = { 0 }, one = { .tids = &tid, .tid_count = 1 };
	unsigned parts = 0;
	const struct bt_calltree_options visiting = { count_part, .context = &parts };
	const struct bt_calltree_options inlined = { .with_inlined = true };
	struct results results = { .is_kept = true };
	struct pt_builder pt;
	struct raw_trace trace;

	open_loop(&trace, &pt);
	EXPECT_EQ(walks_for_tree(&results, &trace, all, &visiting), true);
	EXPECT_EQ(walks_for_profile(&results, &trace, all, 0), true);
	EXPECT_EQ(walks_for_tree(&results, &trace, all, &visiting), false);
	EXPECT_EQ(parts, 2);
	EXPECT_EQ(walks_for_tree(&results, &trace, all, &inlined), true);
	EXPECT_EQ(walks_for_profile(&results, &trace, all, 0), false);
	EXPECT_EQ(walks_for_tree(&results, &trace, one, &inlined), true);
	results_free(&results);
	raw_trace_close(&trace);
	ptb_free(&pt);
}
