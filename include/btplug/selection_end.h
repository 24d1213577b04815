/* Finds where the history that bt_selection.under selects comes to its end. */
#ifndef BTPLUG_SELECTION_END_H
#define BTPLUG_SELECTION_END_H

#include <btplug/index.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A thread's last selected instruction. */
struct bt_selection_end {
	bool exists;
	bool has_ended; /* with bt_selection.call: the history shows the end of that call */
	/* The instruction closes its run, so `position.step` is 0: see bt_index_place_at_branch. */
	bool closes_run;
	struct bt_position position;
};

/*
 * Fills in an element of `ends` for each of bt_summary.thread_count. Uses only the selection, jobs
 * and progress callback of the walk.
 */
bool bt_selection_ends(const struct bt_recording *recording, const struct bt_walk *walk,
		       struct bt_selection_end *ends, struct bt_error *error);

/* Gives the position of an end. Returns false if there is none. */
static inline bool bt_selection_end_place(struct bt_index *index,
					  const struct bt_selection_end *end,
					  struct bt_position *position)
{
	*position = end->position;
	return end->exists &&
	       (!end->closes_run || bt_index_place_at_branch(index, end->position.thread,
							     end->position.item, position));
}

#ifdef __cplusplus
}
#endif

#endif
