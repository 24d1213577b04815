/*
 * What the last btrace-history showed. The same command again continues from there, and
 * btrace-goto takes the row numbers of that listing.
 */
#ifndef GDB_SESSION_LAST_LISTING_H
#define GDB_SESSION_LAST_LISTING_H

#include "plugin/text/text.h"

#include <btplug/index.h>

struct last_listing {
	int32_t tid;       /* BT_NO_ID if the listing covered all threads */
	struct text words; /* its thread and arguments; empty if there is no next page */
	uint64_t rows;     /* how many rows the pages so far have shown */

	/* Whether a btrace-writes has come since; btrace-goto then takes the rows of that. */
	bool lists_writes;
	uint64_t writes_version; /* the histories' index_version at that time */
	/* Newest first. The thread is BT_ANY_THREAD for a write in a gap of the history. */
	VEC(struct bt_position) writes;
};

#endif
