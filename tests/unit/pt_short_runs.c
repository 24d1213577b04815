#include "decoder/pt/fast/short_runs.h"
#include "tests/unit/unit.h"

enum {
	NODE = CACHE_LINE,
	TARGET = 2 * CACHE_LINE,
	OTHER_TARGET = 3 * CACHE_LINE,
	COMM = 1,
	TIMES = 200000, /* a counter overflows three times */
};

struct handed_counts {
	uint64_t exact;
	uint64_t estimated;
};

static void take(void *context, struct timed_run run, uint32_t comm, uint64_t count)
{
	struct handed_counts *handed = context;

	EXPECT_EQ(run.edge.from, NODE);
	EXPECT_EQ(run.edge.to, TARGET);
	EXPECT_EQ(run.cycles & ~TIMED_ESTIMATE, 12);
	EXPECT_EQ(comm, COMM);
	*(run.cycles & TIMED_ESTIMATE ? &handed->estimated : &handed->exact) += count;
}

TEST(pt_short_runs, each_run_is_either_counted_or_given_back)
{
	const struct timed_run runs[] = { { { NODE, TARGET }, 12, 0 },
					  { { NODE, TARGET }, 13, 0 },
					  { { NODE, OTHER_TARGET }, 12, 0 },
					  { { NODE, TARGET }, 12 | TIMED_ESTIMATE, 0 },
					  { { NODE, TARGET }, 12, 0 } };
	struct timed_run rest[ARRAY_SIZE(runs)];
	struct handed_counts handed = { 0 };
	struct short_runs table = { take, .context = &handed };
	struct decode_cache cache = { 0 };
	uint64_t given_back = 0;

	REQUIRE(cache_prepare(&cache) && short_runs_begin(&table, cache.generation));
	for (size_t i = 0; i < TIMES; i++)
		given_back += short_runs_add(&table, runs, ARRAY_SIZE(runs), COMM, rest);
	EXPECT_EQ(given_back, 2 * (uint64_t)TIMES);
	EXPECT_EQ(rest[0].cycles, 13);
	EXPECT_EQ(rest[1].edge.to, OTHER_TARGET);
	EXPECT_EQ(short_runs_add(&table, runs, 1, COMM + 1, rest), 1);
	short_runs_flush(&table);
	EXPECT_EQ(handed.exact, 2 * (uint64_t)TIMES);
	EXPECT_EQ(handed.estimated, TIMES);
	short_runs_free(&table);
	cache_free(&cache);
}
