/* For a lister whose rows depend on what comes after them. Its state begins with this. */
#ifndef PLUGIN_HISTORY_ATTRIBUTED_ROWS_H
#define PLUGIN_HISTORY_ATTRIBUTED_ROWS_H

#include "plugin/history/listing.h"

#include <btplug/settle.h>

struct attributed_rows {
	struct bt_settler *settler;
	void (*list)(struct listing *listing, const struct bt_batch *batch);
};

/* Begins a pass, in which `list` gets the settled batches. */
void attributed_rows_begin(struct listing *listing, bool apportion,
			   void (*list)(struct listing *listing, const struct bt_batch *batch));

/* A lister's list, end_pass and release. */
void attributed_rows_list(struct listing *listing, const struct bt_batch *batch);
void attributed_rows_end(struct listing *listing);
void attributed_rows_release(struct listing *listing);

#endif
