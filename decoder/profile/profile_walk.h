/* One pass over settled history. */
#ifndef DECODER_PROFILE_PROFILE_WALK_H
#define DECODER_PROFILE_PROFILE_WALK_H

#include "decoder/profile/cost.h"
#include "decoder/pt/fast/run_counter.h"

/*
 * Gives `visit` the apportioned batches that `walk` selects. It returns false
 * if memory is short. The result is false then, and if the walk failed or was ended.
 */
bool profile_walk(const struct bt_recording *recording, const struct bt_walk *walk,
		  bool (*visit)(void *context, const struct bt_batch *batch), void *context,
		  struct bt_error *error);

/* What a pass need not be given one by one. Either function may be NULL; they get `visit`'s
 * context. */
struct profile_walk_options {
	/* Takes some runs by their counts instead. `visit` then has to pass over PTWRITEs. */
	bool (*count)(void *context, const struct counted_run *counted);
	/* With this, `visit` needs only BT_DETAIL_CALLS and the runs that it keeps. */
	bool (*keeps_run)(void *context, const struct bt_space *space, uint64_t start);
	/* enum bt_profile_omission. Without branches, a counted run may have 0 for its target. */
	unsigned omissions;
};

bool profile_walk_with(const struct bt_recording *recording, const struct bt_walk *walk,
		       bool (*visit)(void *context, const struct bt_batch *batch), void *context,
		       struct profile_walk_options options, struct bt_error *error);

#endif
