/* The timeouts of a download, on a simulated clock. */
#include "decoder/image/files/download_timeout.h"
#include "tests/unit/unit.h"

#include <support/util.h>

enum {
	START = 1000,
	HOUR = 3600,
};

/* Returns how long the wait lasts if a server sends a byte every `interval`, up to `bytes`. */
static int64_t wait_for(struct download_timeout *timeout, int64_t interval, int64_t bytes)
{
	int64_t waited = 0;

	*timeout = download_timeout_from(START);
	while (!timeout->expired && ++waited < HOUR)
		download_timeout_note(timeout, START + waited, MIN(waited / interval, bytes));
	return waited;
}

TEST(download_timeout, silence_counts_from_the_last_byte)
{
	struct download_timeout timeout;

	EXPECT_EQ(wait_for(&timeout, 1, 0), 5);
	EXPECT_EQ(wait_for(&timeout, 4, 10), 45);
	EXPECT_TEXT(timeout.expired, "timed out after 5 s of silence");
}

TEST(download_timeout, a_slow_download_times_out_after_a_minute)
{
	struct download_timeout timeout;

	EXPECT_EQ(wait_for(&timeout, 4, HOUR), 60);
	EXPECT_TEXT(timeout.expired, "timed out at the limit of 60 s for one file");
}

TEST(download_timeout, a_late_byte_does_not_undo_a_timeout)
{
	struct download_timeout timeout;

	download_timeout_note(&timeout, START + wait_for(&timeout, 1, 0), 1);
	EXPECT_TEXT(timeout.expired, "timed out after 5 s of silence");
}
