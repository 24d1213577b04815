/* Builds a call tree from a walk that another part of the core makes, which saves a decoding. */
#ifndef DECODER_CALLTREE_CALLTREE_H
#define DECODER_CALLTREE_CALLTREE_H

#include <btplug/calltree.h>

struct segment_hook;

struct history_source {
	/*
	 * Walks the whole selection, with at least the runs of WALK_CALL_COSTS. After `visit` has
	 * returned false, the walk goes on without it. `hook` goes into the walk's request. Returns
	 * false, with the error set, on failure.
	 */
	bool (*walk)(void *context, bool (*visit)(void *context, const struct bt_batch *batch),
		     void *visit_context, struct segment_hook *hook, struct bt_error *error);
	void *context;
};

/*
 * Like bt_calltree_new, but calls `source` exactly once, in place of its first pass. Any other
 * passes are its own. The options must not need each run.
 */
struct bt_calltree *calltree_new_from(const struct bt_recording *recording,
				      const struct bt_walk *walk,
				      const struct bt_calltree_options *options,
				      const struct history_source *source, struct bt_error *error);

#endif
