/*
 * The last stage of a walk, shared by PT and by samples. It classifies pauses, applies the
 * selection, and sends the items where the request says. Only this folder includes this header.
 */
#ifndef DECODER_HISTORY_WALKER_H
#define DECODER_HISTORY_WALKER_H

#include "decoder/history/walk.h"

#include <btplug/settle.h>

struct walker {
	const struct bt_recording *recording;
	const struct bt_walk *walk;
	struct walk_request request;
	/* If not NULL, shares out the cycles and the time before the filter cuts runs. */
	struct bt_settler *settler;
	bool is_refused;     /* the settler's visitor has ended the walk */
	bool may_have_holes; /* see pause_classify */
	bool out_of_memory;
	bool is_finished; /* the walk was ended because nothing more can be selected */
	struct walked_thread {
		struct last_seen last_seen;
		bool is_exact;       /* its items no longer depend on the trace before the window */
		bool counted;        /* it is included in bt_totals.threads */
		uint64_t item_count; /* with WALK_ORIGINS: its items so far, selected or not */
		struct filtered_thread filtered;
	} * threads; /* see walked_thread_of */
};

static inline bool walker_wants_thread(const struct walker *walker, const struct bt_thread *thread)
{
	return walker->request.output != WALK_ONE_THREAD || thread == walker->request.thread;
}

/* With WALK_ONE_THREAD there is only the state of that thread, which the caller must ask for. */
static inline struct walked_thread *walked_thread_of(const struct walker *walker,
						     const struct bt_thread *thread)
{
	return &walker->threads[walker->request.output == WALK_ONE_THREAD ? 0 : thread->index];
}

/* Takes items whose pauses are not yet classified. Returns false if the walk is to end. */
bool walker_take_part(void *context, struct slice_part *part);

/*
 * Applies the selection to a finished batch and delivers it. Returns false if the walk is to end.
 */
bool walker_deliver(struct walker *walker, struct bt_batch batch);

/* Walks the samples of an LBR or fed recording, from `first` up to but not including `end`. */
enum bt_walk_end walk_samples(struct walker *walker, size_t first, size_t end,
			      struct bt_error *error);

/* Calls walk_recording for each member of a merged recording. */
enum bt_walk_end walk_members(const struct bt_recording *merged, const struct bt_walk *walk,
			      struct walk_request request, struct bt_error *error);

/* Like walk_under, and describes the call that the selection names. Fails if there is none. */
enum bt_walk_end walk_filtered(const struct bt_recording *recording, const struct bt_walk *walk,
			       struct walk_request request, struct bt_call_span *span,
			       struct bt_error *error);

/* Calls walk_recording with a filter for bt_selection.under. */
enum bt_walk_end walk_under(const struct bt_recording *recording, const struct bt_walk *walk,
			    struct walk_request request, struct bt_error *error);

void totals_add(struct bt_totals *totals, const struct bt_batch *batch);

#endif
