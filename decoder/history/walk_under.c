/* Walks only the calls of one function, and finds where one of them lies. */
#include "decoder/history/walker.h"

#include "decoder/history/copy_calls.h"
#include "decoder/history/goroutine_walk.h"
#include "decoder/pt/flow/quick_decoder.h"

#include <inttypes.h>

static enum bt_walk_end fail_no_call(const struct bt_selection *selection, uint64_t count,
				     struct bt_error *error)
{
	const char *name = selection->copy_count && selection->copies->inlined
				   ? selection->copies->inlined->name
				   : selection->under->name;

	bt_fail(error, "there is no call %" PRIu64 " of %s; the history has %" PRIu64,
		selection->call, name ? name : "the function", count);
	return BT_WALK_FAILED;
}

enum bt_walk_end walk_filtered(const struct bt_recording *recording, const struct bt_walk *walk,
			       struct walk_request request, struct bt_call_span *span,
			       struct bt_error *error)
{
	const struct bt_selection *selection = &walk->selection;
	struct call_filter filter = { selection, .counter.function = selection->under,
				      .code = { selection->copies,
						.count = selection->copy_count } };
	struct copy_call_filter copy_call = { selection, .wanted.number = selection->call };
	struct goroutine_walk goroutines;
	struct bt_walk whole = *walk;
	enum bt_walk_end end;
	uint64_t count = 0;

	*span = filter.span;
	if (selection->copy_count && selection->call) {
		if (recording->summary.thread_count > 1 &&
		    !copy_call_find_id(recording, walk, &copy_call.wanted, &count, error))
			return bt_error_code_of(error) == BT_ERROR_CANCELLED ? BT_WALK_STOPPED
									     : BT_WALK_FAILED;
		if (!copy_call.wanted.number)
			return fail_no_call(selection, count, error);
		copy_call_filter_init(&copy_call, &filter.code);
		filter.copy_call = &copy_call;
	}
	filter.goroutines = goroutine_walk_init(&goroutines, recording, walk);
	whole.window = 0;
	request.filter = &filter;
	end = walk_recording(recording, &whole, request, error);
	*span = filter.span;
	count = !filter.copy_call  ? filter.counter.count
		: copy_call.thread ? selection->call
				   : copy_call.count;
	copy_call_filter_free(&copy_call);
	call_filter_free(&filter);
	goroutine_walk_free(&goroutines);
	return end != BT_WALK_WHOLE || count >= selection->call
		       ? end
		       : fail_no_call(selection, count, error);
}

enum bt_walk_end walk_under(const struct bt_recording *recording, const struct bt_walk *walk,
			    struct walk_request request, struct bt_error *error)
{
	struct bt_call_span span;

	if (detail_is_quick(walk->detail))
		bt_fail(error,
			"the quick modes show no calls, so they cannot be limited to a function");
	else
		return walk_filtered(recording, walk, request, &span, error);
	return BT_WALK_FAILED;
}

static bool ignore_batch(void *context, const struct bt_batch *batch)
{
	(void)context;
	(void)batch;
	return true;
}

bool bt_call_find(const struct bt_recording *recording, const struct bt_walk *walk,
		  const struct bt_function *function, uint64_t number, struct bt_call_span *span,
		  struct bt_error *error)
{
	struct bt_walk own = { .selection = walk->selection,
			       .jobs = walk->jobs,
			       .visit = ignore_batch,
			       .progress = walk->progress,
			       .context = walk->context };
	enum bt_walk_end end;

	if (!number)
		return bt_fail(error, "calls are numbered from 1");
	if (recording->members.count)
		return bt_fail(error, "a call can be found only in one recording, not in several");
	own.selection.under = function;
	own.selection.call = number;
	own.selection.copy_count = 0;
	end = walk_filtered(recording, &own, (struct walk_request){ .output = WALK_BATCHES }, span,
			    error);
	return end == BT_WALK_WHOLE || (end == BT_WALK_STOPPED && bt_fail_cancelled(error));
}
