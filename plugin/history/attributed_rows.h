/*
 * Passes a lister's batches through a bt_settler, for rows that depend on later items: cycles are
 * attributed once their interval ends, and a transaction may turn out to have aborted. The lister's
 * state must begin with a struct attributed_rows.
 */
#ifndef PLUGIN_HISTORY_ATTRIBUTED_ROWS_H
#define PLUGIN_HISTORY_ATTRIBUTED_ROWS_H

#include "plugin/history/listing.h"

#include <btplug/settle.h>

struct attributed_rows {
	struct bt_settler *settler;
	void (*list)(struct listing *listing, const struct bt_batch *batch);
};

/* Begins a pass in which `list` receives the attributed batches. */
void attributed_rows_begin(struct listing *listing, bool apportion,
			   void (*list)(struct listing *listing, const struct bt_batch *batch));

/* Use these three functions as the lister's list, end_pass and release. */
void attributed_rows_list(struct listing *listing, const struct bt_batch *batch);
void attributed_rows_end(struct listing *listing);
void attributed_rows_release(struct listing *listing);

#endif
