#include "decoder/history/copy_calls.h"

#include <btplug/copy_calls.h>
#include <btplug/settle.h>

struct numbering {
	const struct bt_walk *walk;
	const struct bt_copy_listener *listener;
	struct inline_tracker tracker;
	struct bt_settler *settler; /* NULL if there are no cycles or times to share out */
	uint64_t count;
	uint64_t gaps;
	bool is_cancelled;

	/* These are for a search, which stops at the wanted call. */
	uint64_t wanted;
	struct map counts_by_tid;
	struct copy_call_id found;
};

static bool begin(void *context, struct tracked_thread *thread, struct tracked_call *call)
{
	struct numbering *numbering = context;
	const int32_t tid = thread->thread->tid;
	uint64_t own_count;

	if (!call->is_entry_seen)
		return true;
	call->number = ++numbering->count;
	if (!numbering->wanted)
		return true;
	own_count = map_get(&numbering->counts_by_tid, (uint32_t)tid, 0) + 1;
	if (call->number != numbering->wanted)
		return map_put(&numbering->counts_by_tid, (uint32_t)tid, 0, own_count);
	numbering->found = (struct copy_call_id){ true, tid, own_count };
	return false;
}

static bool end(void *context, struct tracked_thread *thread, const struct tracked_call *call,
		bool has_ended)
{
	const struct bt_copy_listener *listener = ((struct numbering *)context)->listener;

	return !listener->leave ||
	       listener->leave(listener->context,
			       &(struct bt_copy_call){ call->number, thread->thread, call->inlined,
						       call->space, call->call_site, call->work,
						       has_ended });
}

static bool take_settled_batch(void *context, const struct bt_batch *batch)
{
	struct numbering *numbering = context;
	struct tracked_thread *thread = inline_tracker_thread(&numbering->tracker, batch->thread);

	for (size_t i = 0; thread && i < batch->count; i++) {
		numbering->gaps += batch->items[i].type == BT_ITEM_GAP;
		if (!inline_tracker_take(&numbering->tracker, thread, batch->space,
					 &batch->items[i]))
			return false;
	}
	return thread;
}

static bool take_batch(void *context, const struct bt_batch *batch)
{
	struct numbering *numbering = context;

	return numbering->settler ? bt_settler_add(numbering->settler, batch)
				  : take_settled_batch(numbering, batch);
}

static bool report_progress(void *context, uint64_t done, uint64_t total)
{
	struct numbering *numbering = context;
	const struct bt_walk *walk = numbering->walk;

	numbering->is_cancelled = walk->progress && !walk->progress(walk->context, done, total);
	return !numbering->is_cancelled;
}

static bool number_calls(const struct bt_recording *recording, struct numbering *numbering,
			 struct bt_error *error)
{
	const struct bt_summary *summary = bt_recording_summary(recording);
	const bool needs_settler = summary->source == BT_SOURCE_PT &&
				   (summary->has_cycles || bt_has_durations(summary));
	struct copy_code code = { numbering->listener->copies,
				  .count = numbering->listener->copy_count };
	const struct bt_walk walk = { .selection = numbering->walk->selection,
				      .jobs = numbering->walk->jobs,
				      .visit = take_batch,
				      .progress = report_progress,
				      .context = numbering };
	enum bt_walk_end how = BT_WALK_STOPPED;
	bool is_whole;

	numbering->tracker = (struct inline_tracker){ { begin, end, .context = numbering },
						      bt_has_durations(summary),
						      .blocks.code = &code };
	if (!needs_settler ||
	    (numbering->settler = bt_settler_new(
		     summary, &(struct bt_settling){ true, take_settled_batch, numbering })))
		how = bt_history_walk(recording, &walk, error);
	is_whole = how == BT_WALK_WHOLE &&
		   (!needs_settler || bt_settler_flush(numbering->settler)) &&
		   inline_tracker_finish(&numbering->tracker) && !code.failed;
	bt_settler_free(numbering->settler);
	inline_tracker_free(&numbering->tracker);
	numbering->tracker.blocks.code = NULL;
	copy_code_free(&code);
	map_free(&numbering->counts_by_tid);
	if (how == BT_WALK_FAILED)
		return false;
	if (is_whole || (numbering->found.number && !code.failed))
		return true;
	return numbering->is_cancelled ? bt_fail_cancelled(error) : bt_fail_no_memory(error);
}

bool bt_copy_calls_walk(const struct bt_recording *recording, const struct bt_walk *walk,
			const struct bt_copy_listener *listener, uint64_t *gaps,
			struct bt_error *error)
{
	struct numbering numbering = { walk, .listener = listener };
	const bool ok = number_calls(recording, &numbering, error);

	*gaps += numbering.gaps;
	return ok;
}

bool copy_call_find_id(const struct bt_recording *recording, const struct bt_walk *walk,
		       struct copy_call_id *id, uint64_t *count, struct bt_error *error)
{
	const struct bt_copy_listener listener = { walk->selection.copies,
						   .copy_count = walk->selection.copy_count };
	struct bt_walk whole = *walk;
	struct numbering numbering = { &whole, &listener, .wanted = walk->selection.call };
	bool ok;

	whole.selection.under = NULL;
	ok = number_calls(recording, &numbering, error);
	*id = numbering.found;
	*count = numbering.count;
	return ok;
}
