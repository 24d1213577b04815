/*
 * Tests the median of a distribution, and the labels by which --explain finds a call of that cost.
 */
#include "plugin/calls/distribution.h"
#include "tests/unit/unit.h"

static void expect_labelled_median(uint64_t count, bool is_rounded)
{
	const uint64_t exact = 3 * ((count + 1) / 2);
	struct distribution distribution = { 0 };
	uint64_t median, labelled;

	for (uint64_t value = 3; value <= 3 * count; value += 3)
		REQUIRE(distribution_add_labelled(&distribution, value, value));
	EXPECT_EQ(distribution.is_rounded, is_rounded);
	REQUIRE(distribution_median(&distribution, &median));
	labelled = distribution_label_of(&distribution, median);
	CU_ASSERT(median <= exact && exact - median <= (is_rounded ? exact / 1000 : 0));
	CU_ASSERT(median <= labelled && labelled - median <= (is_rounded ? exact / 1000 : 0));
	EXPECT_EQ(distribution_label_of(&distribution, 1), 0);
	distribution_free(&distribution);
}

TEST(distribution, the_median_has_its_label)
{
	expect_labelled_median(1, false);
	expect_labelled_median(10, false);
}

/* The median is among the values that were added before the rounding began. */
TEST(distribution, labels_survive_rounding)
{
	expect_labelled_median(100000, true);
}
