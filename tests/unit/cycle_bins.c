#include "decoder/profile/cycle_bins.h"

#include "tests/unit/unit.h"

TEST(cycle_bins, cycles_and_counts_of_over_32_bits_stay_exact)
{
	static const struct histogram_bin expected[] = {
		{ 3, 2 }, { 7, 2 * (UINT32_MAX + 4ULL) }, { 9, 2ULL << 40 }, { (1ULL << 32) + 3, 4 }
	};
	struct cycle_bins bins = { 0 }, twice = { 0 };
	histogram all = { 0 };

	REQUIRE(cycle_bins_add(&bins, 7, UINT32_MAX - 1) && cycle_bins_add(&bins, 3, 1) &&
		cycle_bins_add(&bins, 7, 1) && cycle_bins_add(&bins, 7, 4) &&
		cycle_bins_add(&bins, (1ULL << 32) + 3, 2) && cycle_bins_add(&bins, 9, 1ULL << 40));
	REQUIRE(cycle_bins_add_all(&twice, &bins) && cycle_bins_add_all(&twice, &bins));
	REQUIRE(histogram_add_cycles(&all, &twice) && all.count == ARRAY_SIZE(expected));
	for (size_t i = 0; i < all.count; i++) {
		EXPECT_EQ(all.items[i].value, expected[i].value);
		EXPECT_EQ(all.items[i].count, expected[i].count);
	}
	cycle_bins_free(&bins);
	cycle_bins_free(&twice);
	vec_free(&all);
}
