/*
 * What the last btrace-history showed. The same command again continues from there, and
 * btrace-goto takes the row numbers of that listing.
 */
#ifndef GDB_SESSION_LAST_LISTING_H
#define GDB_SESSION_LAST_LISTING_H

#include "plugin/text/text.h"
#include "plugin/view/split_words.h"

#include <btplug/index.h>

struct last_listing {
	int32_t tid;       /* BT_NO_ID if the listing covered all threads */
	struct text words; /* its thread and arguments; empty if there is no next page */
	uint64_t rows;     /* how many rows the pages so far have shown */

	/*
	 * The command, such as btrace-writes, that has listed positions since. btrace-goto then
	 * takes the rows of that command. NULL if there is none.
	 */
	const char *positions_command;
	const char *why_no_position; /* completes "that row" */
	uint64_t index_version;      /* that of the histories at that time */
	/*
	 * In the order of the rows' numbers. The thread is BT_ANY_THREAD if a row has no position.
	 */
	VEC(struct bt_position) positions;

	/* The arguments of the last btrace-calls, whose selection decided the numbers of its calls.
	 */
	word_list calls_words;
};

/* Forgets the threads and selections of listings, when another history is shown. */
static inline void listing_forget_selection(struct last_listing *listing)
{
	listing->tid = BT_NO_ID;
	words_free(&listing->calls_words);
}

static inline void listing_begin_positions(struct last_listing *listing, const char *command,
					   const char *why_no_position, uint64_t index_version)
{
	listing->positions_command = command;
	listing->why_no_position = why_no_position;
	listing->index_version = index_version;
	listing->positions.count = 0;
}

#endif
