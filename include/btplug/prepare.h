/*
 * A walk's visitor runs on one thread. A preparer moves part of its work onto the decoding threads:
 * it sees the items of each PT segment just after they are decoded, in no particular order, and
 * what it makes of them reaches the visitor with their batches.
 */
#ifndef BTPLUG_PREPARE_H
#define BTPLUG_PREPARE_H

#include <btplug/history.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Consecutive items of one thread, as a decoding thread sees them. By the time that the visitor
 * gets them, their cycles may have changed, a pause has its kind, and a run without a target may
 * have BT_FATAL_SIGNAL. The visitor need not get all of them.
 */
struct bt_decoded_items {
	int32_t pid; /* or BT_NO_ID */
	int32_t tid;
	const struct bt_space *space;
	const struct bt_item *items;
	size_t count;
	size_t first; /* the index of `items[0]` in its segment */
};

struct bt_preparer {
	/*
	 * The size of a segment's `prepared` data. The data starts as zeroes, and is reused for
	 * later segments.
	 */
	size_t size;
	/* These two run on any thread. `prepare` returns false on allocation failure. */
	void (*begin_segment)(void *prepared);
	bool (*prepare)(void *context, const struct bt_decoded_items *decoded, void *prepared);
	/* frees what `prepared` points to, but not `prepared` itself */
	void (*release)(void *prepared);
	/*
	 * Runs on the visitor's thread. Afterwards, the prepared data of earlier batches is
	 * invalid.
	 */
	void (*finish)(void *context);
	void *context;

	/* The walk sets these two before each batch. */
	const void *prepared; /* for the batch's segment, or NULL */
	size_t first;         /* the index of the batch's first item in that segment */
};

/*
 * Like bt_history_walk. Any batch may come unprepared, and all do if there is only one thread to
 * decode on, if the history has no PT, or if the selection has times or `under`.
 */
enum bt_walk_end bt_history_walk_prepared(const struct bt_recording *recording,
					  const struct bt_walk *walk, struct bt_preparer *preparer,
					  struct bt_error *error);

#ifdef __cplusplus
}
#endif

#endif
