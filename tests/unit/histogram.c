#include "decoder/base/histogram.h"
#include "tests/unit/unit.h"

TEST(histogram, values_in_any_order_have_one_bin_each)
{
	histogram bins = { 0 };

	/* Each value below 101 comes three times. */
	for (uint64_t i = 1; i <= 303; i++)
		REQUIRE(histogram_add(&bins, i * 37 % 101, 2));
	REQUIRE(bins.count == 101);
	for (size_t i = 0; i < bins.count; i++) {
		EXPECT_EQ(bins.items[i].value, i);
		EXPECT_EQ(bins.items[i].count, 6);
	}
	vec_free(&bins);
}

TEST(histogram, the_median_of_an_even_total_lies_between_two_values)
{
	histogram sum = { 0 }, other = { 0 };

	REQUIRE(histogram_add(&sum, 10, 1) && histogram_add(&sum, UINT64_MAX, 1));
	REQUIRE(histogram_add(&other, 3, 2) && histogram_add_all(&sum, &other));
	EXPECT_EQ(histogram_total(&sum), 4);
	EXPECT_EQ((uint64_t)(2 * histogram_median(&sum)), 13);
	vec_free(&sum);
	vec_free(&other);
}
