#include "plugin/history/attributed_rows.h"

static bool list_settled(void *context, const struct bt_batch *batch)
{
	struct listing *listing = context;

	if (batch != listing->batch)
		listing_enter(listing, batch);
	((const struct settled *)listing->state)->list(listing, batch);
	listing->batch = NULL;
	return true;
}

void settled_begin(struct listing *listing, bool apportion,
		   void (*list)(struct listing *listing, const struct bt_batch *batch))
{
	settled_release(listing);
	*(struct settled *)listing->state = (struct settled){
		bt_settler_new(listing->job->summary,
			       &(struct bt_settling){ apportion, list_settled, listing }),
		list
	};
}

void settled_list(struct listing *listing, const struct bt_batch *batch)
{
	struct bt_settler *settler = ((const struct settled *)listing->state)->settler;

	if (!settler || !bt_settler_add(settler, batch))
		listing_fail(listing);
	listing->batch = NULL;
}

void settled_end(struct listing *listing)
{
	struct bt_settler *settler = ((const struct settled *)listing->state)->settler;

	if (settler)
		bt_settler_flush(settler);
}

void settled_release(struct listing *listing)
{
	bt_settler_free(((const struct settled *)listing->state)->settler);
}
