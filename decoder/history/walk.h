/*
 * The core's own entry points to a walk. They extend bt_history_walk with a request, which says
 * what the walk is to produce.
 */
#ifndef DECODER_HISTORY_WALK_H
#define DECODER_HISTORY_WALK_H

#include "decoder/callstack/call_filter.h"
#include "decoder/history/pauses.h"
#include "decoder/pt/fast/run_counter.h"
#include "decoder/pt/redecode.h"
#include "decoder/recording/recording.h"

/* Says where a batch came from, with all the state that is needed to produce the batch again. */
struct resume_point {
	struct pt_resume_point segment;
	/* The range of the segment's items, or of the recording's samples, without `end`. */
	size_t first;
	size_t end;
	struct last_seen last_seen; /* the thread's state before `first` */
	bool may_have_holes;        /* see pause_classify */
};

/* Says which items of a whole walk a selected batch was made from. */
struct batch_origin {
	const struct bt_item *items;
	uint64_t first; /* the number of `items[0]`, as in struct bt_position */
	/* The batch is not a part of `items`: bt_selection.under made all of it from `items[0]`. */
	bool is_filtered;
};

/* Returns the index in `origin->items` of what an item of the selected batch was made from. */
static inline size_t origin_index(const struct batch_origin *origin, const struct bt_item *item)
{
	return origin->is_filtered ? 0 : (size_t)(item - origin->items);
}

enum walk_output {
	/* The visitor gets every batch. */
	WALK_BATCHES,
	/* The items are added to `totals`, and the visitor is not called. */
	WALK_TOTALS,
	/*
	 * `run_counter` takes as many runs of a PT trace as it can, and the visitor gets the other
	 * items. If the counter has durations, those include items of type ITEM_CLOCK, which the
	 * visitor must not pass on to a caller of the public API.
	 */
	WALK_RUN_COUNTS,
	/* The visitor gets every batch, and `*resume_point` is set before each. */
	WALK_RESUME_POINTS,
	/* The visitor gets only the batches of `thread`. */
	WALK_ONE_THREAD,
	/* The visitor gets every batch, but runs may be left out as in OUTPUT_CALL_COSTS. */
	WALK_CALL_COSTS,
	/* The visitor gets every batch of a trace, and `*origin` is set before each. */
	WALK_ORIGINS,
};

/* What a walk is to produce. `output` says which member of the union is valid, if any. */
struct walk_request {
	enum walk_output output;
	union {
		struct bt_totals *totals;
		struct run_counter *run_counter;
		struct resume_point *resume_point;
		const struct bt_thread *thread;
		struct batch_origin *origin;
	};
	/* Applies bt_selection.under. If this is NULL, walk_recording makes its own filter. */
	struct call_filter *filter;
	struct shared_cache *cache; /* shared with other walks of the same kind, or NULL */
	/* If not NULL, is applied to a trace, unless `filter` or a selection by time cuts it up. */
	struct segment_hook *hook;
	bool keeps_by_place; /* as in struct merge_request */
};

/* WALK_RESUME_POINTS and WALK_ONE_THREAD fail on a merged recording. */
enum bt_walk_end walk_recording(const struct bt_recording *recording, const struct bt_walk *walk,
				struct walk_request request, struct bt_error *error);

/*
 * Produces one thread's batches again from a resume point. The caller may have raised its `end`
 * to cover later batches of the same segment. BT_WALK_FAILED means an allocation failure.
 */
enum bt_walk_end walk_again(const struct bt_recording *recording, const struct bt_walk *walk,
			    const struct bt_thread *thread, const struct resume_point *resume_point,
			    struct pt_redecoder *redecoder);

#endif
