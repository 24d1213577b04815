/*
 * Walks a merged recording, one member after another. The members' threads are renumbered so that
 * their indexes stay unique, their progress is reported on one scale, and they share one decode
 * cache.
 */
#include "decoder/history/walker.h"

#include <support/util.h>

enum {
	MEMBER_STEPS = 1 << 16 /* each member's share of the progress scale */
};

struct member_walk {
	const struct bt_recording *merged;
	const struct bt_walk *whole;
	size_t index;
	uint32_t first_thread;
};

static bool pass_batch(void *context, const struct bt_batch *batch)
{
	const struct member_walk *walk = context;
	const uint32_t index = walk->first_thread + batch->thread->index;
	struct bt_batch renumbered = *batch;

	walk->merged->threads[index] =
		(struct bt_thread){ batch->thread->pid, batch->thread->tid, index };
	renumbered.thread = &walk->merged->threads[index];
	return walk->whole->visit(walk->whole->context, &renumbered);
}

static bool pass_progress(void *context, uint64_t done, uint64_t total)
{
	const struct member_walk *walk = context;

	return walk->whole->progress(walk->whole->context,
				     walk->index * MEMBER_STEPS +
					     (total ? done * MEMBER_STEPS / total : 0),
				     walk->merged->members.count * MEMBER_STEPS);
}

/* Every field of the totals is a uint64_t, and all are sums except the maximum. */
static void add_totals(struct bt_totals *sum, const struct bt_totals *part)
{
	const uint64_t most = MAX(sum->max_segment_instructions, part->max_segment_instructions);
	uint64_t sums[sizeof(*sum) / sizeof(uint64_t)], parts[ARRAY_SIZE(sums)];

	memcpy(sums, sum, sizeof(sums));
	memcpy(parts, part, sizeof(parts));
	for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
		sums[i] += parts[i];
	memcpy(sum, sums, sizeof(sums));
	sum->max_segment_instructions = most;
}

enum bt_walk_end walk_members(const struct bt_recording *merged, const struct bt_walk *walk,
			      struct walk_request request, struct bt_error *error)
{
	struct member_walk at = { merged, walk, 0, 0 };
	struct bt_walk own = *walk;
	struct shared_cache cache;
	enum bt_walk_end end = BT_WALK_WHOLE;

	shared_cache_init(&cache, 0);
	if (!request.cache)
		request.cache = &cache;
	own.window = 0;
	own.visit = pass_batch;
	own.progress = walk->progress ? pass_progress : NULL;
	own.context = &at;
	for (; end == BT_WALK_WHOLE && at.index < merged->members.count; at.index++) {
		const struct bt_recording *member = merged->members.items[at.index];
		struct walk_request own_request = request;
		struct bt_totals part = { 0 };

		if (request.output == WALK_TOTALS)
			own_request.totals = &part;
		end = walk_recording(member, &own, own_request, error);
		if (request.output == WALK_TOTALS)
			add_totals(request.totals, &part);
		at.first_thread += member->summary.thread_count;
	}
	shared_cache_free(&cache);
	return end;
}
