/*
 * Lets the decoding threads write the text of a listing of branches. They copy the rows that the
 * table has cached, and the listing's own thread passes that text on. It makes only the rows that
 * are new or unusual.
 */
#ifndef PLUGIN_HISTORY_PREPARED_ROWS_H
#define PLUGIN_HISTORY_PREPARED_ROWS_H

#include "plugin/history/listing.h"

#include <btplug/prepare.h>

#include <stdatomic.h>

/* Zero-initialize it. */
struct prepared_rows {
	struct listing *listing; /* NULL while no rows are prepared */
	struct bt_preparer preparer;
	pthread_rwlock_t cache_lock;
	pthread_mutex_t contexts_lock;
	struct map contexts; /* a listing.context, by address space and by the IDs that rows show */
	atomic_size_t text_size; /* the sum of the segments' allowances */
	bool saw_transaction;    /* later rows may then have to wait for earlier ones */

	/* Prepared text that is still to be written, in case the next batch's text follows it. */
	const char *pending;
	size_t pending_size;
};

static inline struct row_key branch_row_key(uint64_t context, const struct bt_item *item)
{
	const uint32_t bits = item->flags | (uint32_t)item->kind << 16 |
			      (uint32_t)item->reason << 24 | (uint32_t)item->speculation << 30;

	return (struct row_key){ { item->start, item->from, item->to, context << 32 | bits } };
}

/* Has the job's next walk prepare rows, if the pass prints every row and its columns allow that. */
void prepared_rows_begin(struct prepared_rows *rows, struct listing *listing);
void prepared_rows_end(struct prepared_rows *rows);

typedef void batch_lister(struct listing *listing, const struct bt_batch *batch);

/* Writes the batch's prepared rows, and in between gives its other items to `list`. */
void prepared_rows_list(struct prepared_rows *rows, const struct bt_batch *batch,
			batch_lister *list);

#endif
