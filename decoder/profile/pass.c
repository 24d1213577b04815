#include "decoder/profile/pass.h"

#include <string.h>

static const char ended[] = "interrupted";

struct pass {
	const struct bt_walk *walk;
	struct bt_settler *settler;
	bool ended;
};

static bool settle(void *context, const struct bt_batch *batch)
{
	return bt_settler_add(((struct pass *)context)->settler, batch);
}

static bool report_progress(void *context, uint64_t done, uint64_t total)
{
	struct pass *pass = context;

	pass->ended = !pass->walk->progress(pass->walk->context, done, total);
	return !pass->ended;
}

bool pass_over(const struct bt_recording *recording, const struct bt_walk *walk,
	       bool (*visit)(void *context, const struct bt_batch *batch), void *context,
	       struct bt_error *error)
{
	struct pass pass = {
		.walk = walk,
		.settler = bt_settler_new(bt_recording_summary(recording),
					  &(struct bt_settling){ true, visit, context }),
	};
	const struct bt_walk own = { .selection = walk->selection,
				     .jobs = walk->jobs,
				     .libipt_only = walk->libipt_only,
				     .visit = settle,
				     .progress = walk->progress ? report_progress : NULL,
				     .context = &pass };
	const enum bt_walk_end end =
		pass.settler ? bt_history_walk(recording, &own, error) : BT_WALK_STOPPED;
	const bool whole = end == BT_WALK_WHOLE && bt_settler_flush(pass.settler);

	bt_settler_free(pass.settler);
	if (!whole && end != BT_WALK_FAILED)
		bt_fail(error, "%s", pass.ended ? ended : "out of memory");
	return whole;
}

bool pass_was_ended(const struct bt_error *error)
{
	return !strcmp(error->message, ended);
}
