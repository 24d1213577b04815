/*
 * Orders real and inlined calls as the rows of a tree. Interleaved code can go back to an inlined
 * call after a sibling has begun, so that call gets another row before its next callee.
 */
#include "decoder/callstack/inline_tracker.h"

#include "decoder/callstack/callstack.h"

#include <btplug/copy_calls.h>

/* The inlined calls that the last row lies in, outermost first. */
typedef VEC(struct reported_call {
	const struct bt_source_frame *inlined;
	uint64_t began;
}) reported_calls;

struct bt_inline_follower {
	struct bt_inline_listener listener;
	struct inline_tracker tracker;
	VEC(reported_calls) threads; /* by tracked_thread.index */
	const struct bt_item *item;  /* that is being followed */
};

static const struct tracked_call *open_call_at(const struct tracked_thread *thread, size_t level)
{
	return &thread->calls.items[thread->open.items[level]];
}

/* Returns the innermost inlined call of a frame among the first `count` that are open, or NULL. */
static const struct bt_source_frame *innermost_of(const struct tracked_thread *thread,
						  const struct tracked_frame *frame, size_t count)
{
	return count > frame->first_open ? open_call_at(thread, count - 1)->inlined : NULL;
}

/*
 * Reports each of a frame's open inlined calls that does not enclose the previous row. `begun` is
 * the call that has just begun, or NULL.
 */
static bool report_open_calls(struct bt_inline_follower *follower,
			      const struct tracked_thread *thread,
			      const struct tracked_frame *frame, const struct tracked_call *begun)
{
	reported_calls *reported = &follower->threads.items[thread->index];
	size_t level = frame->first_open;

	for (; level < thread->open.count; level++) {
		const struct tracked_call *call = open_call_at(thread, level);
		const struct bt_inline_event event = {
			{ follower->item,
			  BT_TRANSFER_CALL,
			  false,
			  { frame->depth, thread->epoch } },
			level + 1,
			call->inlined,
			innermost_of(thread, frame, level),
			call->opened_at,
			call != begun         ? BT_INLINE_CONTINUED
			: call->is_entry_seen ? BT_INLINE_CALLED
					      : BT_INLINE_STARTED,
		};

		if (level < reported->count && reported->items[level].inlined == call->inlined &&
		    reported->items[level].began == call->began)
			continue;
		reported->count = MIN(reported->count, level);
		if (!vec_push(reported, (struct reported_call){ call->inlined, call->began }) ||
		    !follower->listener.enter(follower->listener.context, &event))
			return false;
		if (call == begun)
			break;
	}
	return true;
}

static bool begin(void *context, struct tracked_thread *thread, struct tracked_call *call)
{
	return report_open_calls(context, thread, vec_last(&thread->frames), call);
}

static bool transfer(void *context, struct tracked_thread *thread, const struct bt_call_event *call)
{
	struct bt_inline_follower *follower = context;
	reported_calls *reported = &follower->threads.items[thread->index];
	const struct tracked_frame *frame = vec_last(&thread->frames);
	struct bt_inline_event event = { *call, .inlined_depth = frame->first_open };

	if (call->transfer == BT_TRANSFER_RETURN)
		return true;
	if (transfer_is_call(call->transfer) && thread->frames.count > 1) {
		if (!report_open_calls(follower, thread, frame - 1, NULL))
			return false;
		event.caller = innermost_of(thread, frame - 1, frame->first_open);
	}
	reported->count = MIN(reported->count, frame->first_open);
	return follower->listener.enter(follower->listener.context, &event);
}

struct bt_inline_follower *bt_inline_follower_new(const struct bt_inline_listener *listener)
{
	struct bt_inline_follower *follower = calloc(1, sizeof(*follower));

	if (!follower)
		return NULL;
	follower->listener = *listener;
	follower->tracker.hooks =
		(struct tracker_hooks){ begin, .transfer = transfer, .context = follower };
	return follower;
}

void bt_inline_follower_free(struct bt_inline_follower *follower)
{
	if (!follower)
		return;
	vec_each(reported, &follower->threads)
		vec_free(reported);
	vec_free(&follower->threads);
	inline_tracker_free(&follower->tracker);
	free(follower);
}

bool bt_inline_follower_add(struct bt_inline_follower *follower, const struct bt_batch *batch)
{
	struct tracked_thread *thread = inline_tracker_thread(&follower->tracker, batch->thread);

	if (!thread)
		return false;
	while (follower->threads.count <= thread->index)
		if (!vec_push(&follower->threads, (reported_calls){ 0 }))
			return false;
	for (const struct bt_item *item = batch->items; item < batch->items + batch->count;
	     item++) {
		follower->item = item;
		if (!inline_tracker_take(&follower->tracker, thread, batch->space, item) ||
		    ((item->type == BT_ITEM_GAP || item->type == BT_ITEM_SAMPLE) &&
		     !follower->listener.interrupt(follower->listener.context, item)))
			return false;
	}
	return true;
}
