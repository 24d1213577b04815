/* Walks a history for a profile: every run arrives with its share of the cycles and the time. */
#ifndef DECODER_PROFILE_PROFILE_WALK_H
#define DECODER_PROFILE_PROFILE_WALK_H

#include "decoder/profile/cost.h"
#include "decoder/pt/fast/run_counter.h"

/*
 * Gives `visit` the batches that `walk` selects. `visit` returns false on allocation failure.
 * Returns false, with the error set, if the walk fails or is cancelled.
 */
bool profile_walk(const struct bt_recording *recording, const struct bt_walk *walk,
		  bool (*visit)(void *context, const struct bt_batch *batch), void *context,
		  struct bt_error *error);

/*
 * Ways in which a caller can do without some items, which makes the walk faster. Either function
 * may be NULL, and both get the context of `visit`.
 */
struct profile_walk_options {
	/* Receives most runs of a PT trace as counts. `visit` gets the remaining items. */
	bool (*count)(void *context, const struct counted_run *counted);
	/*
	 * If this is set, `visit` needs only BT_DETAIL_CALLS and the runs for which it returns
	 * true. It does not need BT_ROLLED_BACK. The answer must depend only on the binary and the
	 * link-time address.
	 */
	bool (*keeps_run)(void *context, const struct bt_space *space, uint64_t start);
	/* enum bt_profile_omission. Without branches, a counted run may have 0 for its target. */
	unsigned omissions;
	/*
	 * With `count`, and in a recording without cycles: also gets the batches, with at least the
	 * runs of WALK_CALL_COSTS, until it returns false.
	 */
	bool (*visit_calls)(void *context, const struct bt_batch *batch);
	void *calls_context;
	struct segment_hook *calls_hook; /* prepares the batches of `visit_calls`; may be NULL */
};

bool profile_walk_with(const struct bt_recording *recording, const struct bt_walk *walk,
		       bool (*visit)(void *context, const struct bt_batch *batch), void *context,
		       struct profile_walk_options options, struct bt_error *error);

#endif
