#include "plugin/calls/numbered_calls.h"

#include "plugin/rankings/profile_view.h"
#include "plugin/view/function_copies.h"
#include "plugin/view/notices.h"

#include <support/util.h>

static bool leave_copy(void *context, const struct bt_copy_call *call)
{
	struct numbered_calls *calls = context;

	calls->count++;
	calls->inlined_count += call->inlined != NULL;
	return calls->leave(calls->context, call);
}

static bool leave_symbol(void *context, const struct bt_whole_call *call)
{
	struct numbered_calls *calls = context;

	calls->resumed_count += call->was_resumed && call->has_ended;
	calls->suspended_count += call->is_suspended;
	return leave_copy(calls,
			  &(struct bt_copy_call){ call->number, call->thread, NULL, call->space,
						  call->call_site, call->work, call->has_ended });
}

static bool count_gap(void *context, struct bt_calling_thread *thread, const struct bt_batch *batch,
		      const struct bt_item *item)
{
	(void)thread;
	(void)batch;
	((struct numbered_calls *)context)->gaps += item->type == BT_ITEM_GAP;
	return true;
}

/* A library's symbol that was never called can hide an inlined function of the same name. */
static bool tell_of_namesake(struct job *job, const struct bt_walk *walk, struct bt_error *error)
{
	const char *name = job->request->argument;
	struct bt_copies *copies = find_copies(NULL, job->recording, walk, name, error);
	const struct bt_copy *copy;
	size_t count;

	if (!copies)
		return bt_error_code_of(error) == BT_ERROR_BAD_DATA;
	copy = bt_copies_list(copies, &count);
	if (copy->inlined)
		host_tell(
			job->host,
			"'%s' here means a symbol, but an inlined function of that name ran; name that as %s:%s",
			name, base_name(copy->container.entry.binary), name);
	bt_copies_free(copies);
	return true;
}

enum status numbered_calls_walk(struct job *job, struct numbered_calls *calls)
{
	const struct bt_walk walk = job_walk_options(job);
	struct bt_function function;
	struct bt_copies *copies;
	struct bt_error error;
	bool ok;

	if (!find_called_function(job->host, job->recording, &walk, job->request->argument,
				  &function, &copies, &error))
		return job->stopped ? STATUS_OK : tell_not_found(job, &error);
	if (copies) {
		struct bt_copy_listener listener = { .leave = leave_copy, .context = calls };

		listener.copies = bt_copies_list(copies, &listener.copy_count);
		ok = bt_copy_calls_walk(job->recording, &walk, &listener, &calls->gaps, &error);
	} else {
		const struct bt_call_listener listener = { &function, .leave_whole = leave_symbol,
							   .interrupt = count_gap,
							   .context = calls };

		ok = bt_calls_walk(job->recording, &walk, &listener, &error) &&
		     (calls->count || tell_of_namesake(job, &walk, &error));
	}
	bt_copies_free(copies);
	return ok ? STATUS_OK : status_after_failure(job, &error);
}
