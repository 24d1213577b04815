/*
 * What the last btrace-history showed. The same command again continues from there, and
 * btrace-goto takes the row numbers of that listing.
 */
#ifndef GDB_SESSION_LAST_LISTING_H
#define GDB_SESSION_LAST_LISTING_H

#include "plugin/text/text.h"

struct last_listing {
	int32_t tid;       /* BT_NO_ID if the listing covered all threads */
	struct text words; /* its thread and arguments; empty if there is no next page */
	uint64_t rows;     /* how many rows the pages so far have shown */
};

#endif
