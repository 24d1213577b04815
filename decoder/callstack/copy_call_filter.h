/* Filters a history down to one numbered call of a function that has several or inlined copies. */
#ifndef DECODER_CALLSTACK_COPY_CALL_FILTER_H
#define DECODER_CALLSTACK_COPY_CALL_FILTER_H

#include "decoder/callstack/inline_tracker.h"
#include "decoder/callstack/selected_items.h"

/*
 * Identifies a call by its thread and its number in that thread. The number over all threads would
 * not do, because walks differ in how they interleave threads.
 */
struct copy_call_id {
	bool has_tid; /* false if the recording has only one thread */
	int32_t tid;
	uint64_t number;
};

/* Set `selection` and `wanted`, zero the rest, and call copy_call_filter_init. */
struct copy_call_filter {
	const struct bt_selection *selection;
	struct copy_call_id wanted;
	struct inline_tracker tracker;
	uint64_t count; /* of the calls so far */

	/* These describe the wanted call. */
	struct tracked_thread *thread; /* NULL until the call begins */
	size_t call_index;
	size_t frame_count; /* of the thread, when the call began */
	bool is_inlined;
	bool is_done;
	bool has_ended;
	bool goes_on; /* the last item let through ends in the inlined copy's code */

	/* These describe the current item. */
	enum bt_transfer transfer;
	VEC(struct run_part) parts; /* its parts that are in the inlined call */
	selected_items ptwrites;    /* the PTWRITE items that came just before it */
};

void copy_call_filter_init(struct copy_call_filter *filter, struct copy_code *code);

/* Appends the selected items of a batch to `out`. Returns false on allocation failure. */
bool copy_call_filter_apply(struct copy_call_filter *filter, const struct bt_batch *batch,
			    selected_items *out);

void copy_call_filter_free(struct copy_call_filter *filter);

#endif
