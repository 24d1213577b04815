#include "gdb/commands/diff.h"

#include "gdb/session/histories.h"
#include "gdb/session/last_listing.h"
#include "plugin/diff/views.h"

#include <btplug/values.h>

/* A view's function receives only its job, so the call is stored after the request. */
struct diff_call {
	struct request request;
	const struct call *call;
};

static enum status list_with_positions(struct job *job)
{
	const struct call *call = ((const struct diff_call *)job->request)->call;
	struct last_listing *listing = call->listing;
	row_positions rows = { 0 };
	const enum status status = view_diff_with_positions(job, &rows);

	if (status == STATUS_OK)
		listing_begin_positions(listing, "btrace-diff",
					"is in code that the selected history never reached",
					call->histories->index_version);
	vec_each(row, &rows) {
		if (!row->is_known)
			row->position.thread = BT_ANY_THREAD;
		job->output.text.failed |= !vec_push(&listing->positions, row->position);
	}
	vec_free(&rows);
	return status;
}

enum status run_flow_diff(const struct call *call, const struct view *view,
			  const struct request *request)
{
	const struct diff_call wrapped = { *request, call };
	struct view noting = *view;

	noting.run = list_with_positions;
	return view_run(&noting, call->host, &wrapped.request, call->histories->shown);
}
