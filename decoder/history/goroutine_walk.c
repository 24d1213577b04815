#include "decoder/history/goroutine_walk.h"

#include "decoder/history/walk.h"

struct look_ahead {
	struct turn_finder finder;
	const struct bt_walk *walk;
	bool has_failed;
};

static bool take_batch(void *context, const struct bt_batch *batch)
{
	struct look_ahead *ahead = context;

	ahead->has_failed = !turn_finder_add(&ahead->finder, batch);
	return !ahead->has_failed && !turn_finder_is_full(&ahead->finder);
}

/* If this cancels the look ahead, the same callback then cancels the walk that asked for it. */
static bool report_progress(void *context, uint64_t done, uint64_t total)
{
	const struct bt_walk *walk = ((struct look_ahead *)context)->walk;

	return !walk->progress || walk->progress(walk->context, done, total);
}

static bool find_goroutines(struct goroutine_walk *goroutines)
{
	struct look_ahead ahead = { { .found = &goroutines->found }, .walk = goroutines->walk };
	const struct bt_walk walk = { .jobs = goroutines->walk->jobs,
				      .libipt_only = goroutines->walk->libipt_only,
				      .visit = take_batch,
				      .progress = report_progress,
				      .context = &ahead };
	struct bt_error error;
	const bool ok = per_thread_init(&ahead.finder.threads, &goroutines->recording->summary) &&
			walk_recording(goroutines->recording, &walk,
				       (struct walk_request){ .output = WALK_CALL_COSTS },
				       &error) != BT_WALK_FAILED &&
			!ahead.has_failed && turn_finder_finish(&ahead.finder);

	turn_finder_free(&ahead.finder);
	return ok && goroutines_match(&goroutines->found);
}

static const struct goroutines *get_goroutines(struct goroutine_source *source)
{
	struct goroutine_walk *goroutines = (struct goroutine_walk *)source;

	if (!goroutines->is_done)
		goroutines->has_failed = !find_goroutines(goroutines);
	goroutines->is_done = true;
	return goroutines->has_failed ? NULL : &goroutines->found;
}

struct goroutine_source *goroutine_walk_init(struct goroutine_walk *goroutines,
					     const struct bt_recording *recording,
					     const struct bt_walk *walk)
{
	*goroutines = (struct goroutine_walk){ { get_goroutines }, recording, .walk = walk };
	return recording->summary.source == BT_SOURCE_PT ? &goroutines->source : NULL;
}

void goroutine_walk_free(struct goroutine_walk *goroutines)
{
	goroutines_free(&goroutines->found);
}
