/* The limits on a download, by a clock of the test's own. */
#include "decoder/image/download_timeout.h"
#include "tests/unit/unit.h"

#include <support/util.h>

enum {
	START = 1000,
	HOUR = 3600,
};

/* The seconds waited for a server that sends a byte at each interval, up to so many. */
static int64_t wait_for(struct patience *patience, int64_t interval, int64_t bytes)
{
	int64_t waited = 0;

	*patience = patience_from(START);
	while (!patience->lost && ++waited < HOUR)
		patience_note(patience, START + waited, MIN(waited / interval, bytes));
	return waited;
}

TEST(patience, silence_counts_from_the_last_byte)
{
	struct patience patience;

	EXPECT_EQ(wait_for(&patience, 1, 0), 5);
	EXPECT_EQ(wait_for(&patience, 4, 10), 45);
	EXPECT_TEXT(patience.lost, "timed out after 5 s of silence");
}

TEST(patience, a_trickle_is_given_up_after_a_minute)
{
	struct patience patience;

	EXPECT_EQ(wait_for(&patience, 4, HOUR), 60);
	EXPECT_TEXT(patience.lost, "timed out at the limit of 60 s for one file");
}

TEST(patience, a_late_byte_does_not_bring_it_back)
{
	struct patience patience;

	patience_note(&patience, START + wait_for(&patience, 1, 0), 1);
	EXPECT_TEXT(patience.lost, "timed out after 5 s of silence");
}
