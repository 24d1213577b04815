/* Compares profiles from the run counter with those from libipt's items. */
#include "decoder/history/walk.h"
#include "tests/fixture/raw_trace.h"
#include "tests/fixture/simulation.h"
#include "tests/unit/unit.h"

#include <btplug/profile.h>
#include <support/util.h>

enum {
	SEEDS = 200,
	STEPS = 6000,
};

static void for_traces(bool (*holds)(const struct bt_recording *recording))
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct simulation sim;
		struct raw_input input;
		struct raw_trace trace;

		simulation_run(&sim, seed, STEPS);
		input = simulation_input(&sim);
		raw_trace_open(&trace, &input);
		REQUIRE(trace.recording);
		EXPECT_EQ(holds(trace.recording) ? 0 : seed, 0);
		raw_trace_close(&trace);
		simulation_free(&sim);
	}
}

static bool are_same_blocks(const struct bt_block *a, const struct bt_block *b)
{
	return a->start.address == b->start.address && a->end.address == b->end.address &&
	       a->insns == b->insns && a->count == b->count && a->taken == b->taken &&
	       a->aborted == b->aborted && a->median_cycles == b->median_cycles &&
	       !memcmp(&a->cost, &b->cost, sizeof(a->cost));
}

static bool are_same_branches(const struct bt_branch *a, const struct bt_branch *b)
{
	return a->from.address == b->from.address && a->to.address == b->to.address &&
	       a->kind == b->kind && a->count == b->count && a->source_count == b->source_count &&
	       a->aborted == b->aborted && !memcmp(&a->cost, &b->cost, sizeof(a->cost));
}

static bool are_same_counts(const struct bt_counts *a, const struct bt_counts *b)
{
	bool same = a->block_count == b->block_count && a->branch_count == b->branch_count &&
		    a->spot_count == b->spot_count && a->gaps == b->gaps;

	for (size_t i = 0; same && i < a->block_count; i++)
		same = are_same_blocks(&a->blocks[i], &b->blocks[i]);
	for (size_t i = 0; same && i < a->branch_count; i++)
		same = are_same_branches(&a->branches[i], &b->branches[i]);
	return same;
}

static bool profile_is_libipts(const struct bt_recording *recording)
{
	struct bt_error error;
	struct bt_profile *fast = bt_profile_new(recording, &(struct bt_walk){ .jobs = 3 }, &error);
	struct bt_profile *slow = bt_profile_new(
		recording, &(struct bt_walk){ .jobs = 1, .libipt_only = true }, &error);
	const bool same =
		fast && slow && are_same_counts(bt_profile_counts(fast), bt_profile_counts(slow));

	bt_profile_free(fast);
	bt_profile_free(slow);
	return same;
}

TEST(pt_run_counter, a_profile_is_the_one_that_libipt_gives)
{
	for_traces(profile_is_libipts);
}

static bool blocks_alone_are_libipts(const struct bt_recording *recording)
{
	struct bt_error error;
	struct bt_profile *fast = bt_profile_new_without(recording, &(struct bt_walk){ .jobs = 1 },
							 BT_WITHOUT_BRANCHES, &error);
	struct bt_profile *slow = bt_profile_new(
		recording, &(struct bt_walk){ .jobs = 1, .libipt_only = true }, &error);
	struct bt_counts expected = slow ? *bt_profile_counts(slow) : (struct bt_counts){ 0 };
	bool same;

	expected.branch_count = 0;
	same = fast && slow && are_same_counts(bt_profile_counts(fast), &expected);
	bt_profile_free(fast);
	bt_profile_free(slow);
	return same;
}

TEST(pt_run_counter, blocks_are_the_same_without_their_branches)
{
	for_traces(blocks_alone_are_libipts);
}

struct sums {
	uint64_t calls;
	uint64_t runs;
	uint64_t checksum;
};

static bool add_run(void *context, const struct counted_run *counted)
{
	const struct bt_item *run = &counted->run;
	struct sums *sums = context;

	sums->calls++;
	sums->runs += counted->count;
	sums->checksum +=
		counted->count * hash_pair(hash_pair(run->start, run->from),
					   hash_pair(run->to, run->cycles << 16 | run->flags));
	return true;
}

static bool ignore_batch(void *context, const struct bt_batch *batch)
{
	(void)context;
	return batch;
}

static struct sums count_runs(const struct bt_recording *recording, unsigned jobs,
			      struct run_counter_options options)
{
	const struct bt_walk walk = { .jobs = jobs, .visit = ignore_batch };
	struct sums sums = { 0 };
	struct bt_error error;
	struct run_counter *run_counter;

	options.take = add_run;
	options.context = &sums;
	options.has_cycles = recording->summary.has_cycles;
	REQUIRE((run_counter = run_counter_new(&options)));
	EXPECT_EQ(
		walk_recording(recording, &walk,
			       (struct walk_request){ WALK_RUN_COUNTS, .run_counter = run_counter },
			       &error),
		BT_WALK_WHOLE);
	CU_ASSERT(run_counter_flush(run_counter));
	run_counter_free(run_counter);
	return sums;
}

static const struct run_counter_options limited[] = {
	{ .counter_limit = 1, .run_limit = 4 },
	{ .counter_limit = 3, .run_limit = 1 },
	{ .cache_cap = 1 },
};

/* Counted so that the test cannot pass by counting nothing, or by reaching no limit. */
static uint64_t counted_runs[2], extra_calls[ARRAY_SIZE(limited)];

static bool limits_change_nothing(const struct bt_recording *recording)
{
	const struct sums usual = count_runs(recording, 1, (struct run_counter_options){ 0 });
	bool same = true;

	counted_runs[recording->summary.has_cycles] += usual.runs;
	for (unsigned i = 0; i < ARRAY_SIZE(limited); i++) {
		const struct sums sums = count_runs(recording, 1 + i, limited[i]);

		extra_calls[i] += sums.calls > usual.calls;
		same &= sums.runs == usual.runs && sums.checksum == usual.checksum;
	}
	return same;
}

TEST(pt_run_counter, full_counters_tables_and_caches_are_flushed_without_loss)
{
	for_traces(limits_change_nothing);
	for (size_t i = 0; i < ARRAY_SIZE(counted_runs); i++)
		CU_ASSERT(counted_runs[i] > SEEDS * STEPS / 100);
	for (size_t i = 0; i < ARRAY_SIZE(extra_calls); i++)
		CU_ASSERT(extra_calls[i] > SEEDS / 4);
}
