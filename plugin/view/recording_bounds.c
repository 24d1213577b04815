#include "plugin/view/recording_bounds.h"

#include <support/util.h>

enum {
	SPAN_WINDOW = 4 /* how many final segments or samples to search for the last time */
};

static bool note_first_time(void *context, const struct bt_batch *batch)
{
	*(uint64_t *)context = batch->items->time;
	return batch->items->time == BT_NO_TIME;
}

bool find_first_time(const struct bt_recording *recording, uint64_t *time, struct bt_error *error)
{
	return bt_history_walk(
		recording,
		&(struct bt_walk){ .jobs = 1, .visit = note_first_time, .context = time }, error);
}

static bool note_last_time(void *context, const struct bt_batch *batch)
{
	struct bt_time_range *span = context;
	const uint64_t time = batch->items[batch->count - 1].time;

	if (time != BT_NO_TIME)
		span->last = MAX(span->last, time);
	return true;
}

bool find_span(const struct bt_recording *recording, struct bt_time_range *span,
	       struct bt_error *error)
{
	const struct bt_walk last = {
		.jobs = 1, .window = SPAN_WINDOW, .visit = note_last_time, .context = span
	};

	return find_first_time(recording, &span->first, error) &&
	       bt_history_walk(recording, &last, error);
}
