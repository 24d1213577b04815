#include "plugin/history/attributed_rows.h"

static bool list_attributed(void *context, const struct bt_batch *batch)
{
	struct listing *listing = context;

	if (batch != listing->batch)
		listing_enter(listing, batch);
	((const struct attributed_rows *)listing->state)->list(listing, batch);
	listing->batch = NULL;
	return true;
}

void attributed_rows_begin(struct listing *listing, bool apportion,
			   void (*list)(struct listing *listing, const struct bt_batch *batch))
{
	attributed_rows_release(listing);
	*(struct attributed_rows *)listing->state = (struct attributed_rows){
		bt_settler_new(listing->job->summary,
			       &(struct bt_settling){ apportion, list_attributed, listing }),
		list
	};
}

void attributed_rows_list(struct listing *listing, const struct bt_batch *batch)
{
	struct bt_settler *settler = ((const struct attributed_rows *)listing->state)->settler;

	if (!settler || !bt_settler_add(settler, batch))
		listing_fail(listing);
	listing->batch = NULL;
}

void attributed_rows_end(struct listing *listing)
{
	struct bt_settler *settler = ((const struct attributed_rows *)listing->state)->settler;

	if (settler)
		bt_settler_flush(settler);
}

void attributed_rows_release(struct listing *listing)
{
	bt_settler_free(((const struct attributed_rows *)listing->state)->settler);
}
