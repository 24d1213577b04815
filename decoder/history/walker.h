/*
 * The last stage of a walk, whatever the source: it classifies pauses, applies
 * the selection, and hands batches to the visitor or adds them up.
 */
#ifndef DECODER_HISTORY_WALKER_H
#define DECODER_HISTORY_WALKER_H

#include "decoder/history/pauses.h"
#include "decoder/pt/fast/run_counter.h"
#include "decoder/pt/redecode.h"
#include "decoder/recording/recording.h"

/* Where a batch came from, and all that it takes to hand it out again. */
struct resume_point {
	struct pt_resume_point segment;
	size_t first; /* among the segment's items, or the recording's samples */
	size_t end;
	struct last_seen last_seen; /* before the first */
	bool may_have_holes;
};

struct walker {
	const struct bt_recording *recording;
	const struct bt_walk *walk;
	struct bt_totals *totals;          /* if not NULL, takes the place of the visitor */
	struct run_counter *run_counter;   /* if not NULL, may take runs in the visitor's place */
	struct resume_point *resume_point; /* if not NULL, is set before each batch */
	const struct bt_thread *only;      /* if not NULL, the other threads are passed over */
	bool may_have_holes;
	struct walked_thread {
		struct last_seen last_seen;
		bool is_exact; /* its items no longer depend on what a window left out */
		bool counted;
	} * threads;
};

/* Both return false when the visitor has had enough. */
bool walker_take_part(void *context, struct slice_part *part);
bool walker_deliver(struct walker *walker, struct bt_batch batch);

/* For LBR and fed recordings: the samples from `first` to before `end`. */
enum bt_walk_end walk_samples(struct walker *walker, size_t first, size_t end,
			      struct bt_error *error);

/* bt_history_walk, which also keeps a bookmark up to date for the visitor. */
enum bt_walk_end walk_with_resume_point(const struct bt_recording *recording,
					const struct bt_walk *walk,
					struct resume_point *resume_point, struct bt_error *error);

/* bt_history_walk, which gives most runs of a trace to a census instead. See enum counting. */
enum bt_walk_end walk_with_run_counter(const struct bt_recording *recording,
				       const struct bt_walk *walk, struct run_counter *run_counter,
				       struct bt_error *error);

/* Hands out one thread's batches again, from a bookmark whose `end` may have been moved on. */
enum bt_walk_end walk_again(const struct bt_recording *recording, const struct bt_walk *walk,
			    const struct bt_thread *thread, const struct resume_point *resume_point,
			    struct pt_redecoder *redecoder);

void totals_add(struct bt_totals *totals, const struct bt_batch *batch);

#endif
