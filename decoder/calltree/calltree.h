/* The call tree for a call graph, from the walk that makes its profile, which saves a decoding. */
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
 * Builds a tree that is right in only one thing: the sum of `total` over the nodes that have the
 * same space, call site and entry. That takes far fewer nodes. The options must not need each run.
 * If `source` is not NULL, it is called exactly once, in place of the first pass.
 */
struct bt_calltree *calltree_new_flattened(const struct bt_recording *recording,
					   const struct bt_walk *walk,
					   const struct bt_calltree_options *options,
					   const struct history_source *source,
					   struct bt_error *error);

#endif
