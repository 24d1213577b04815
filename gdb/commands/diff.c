#include "gdb/commands/diff.h"

#include "gdb/session/histories.h"
#include "gdb/session/last_listing.h"
#include "gdb/session/recording_state.h"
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
	const enum status status = job->request->explain ? view_explain(job, &rows)
							 : view_diff_with_positions(job, &rows);

	if (status == STATUS_OK)
		listing_begin_positions(
			listing, job->request->explain ? "btrace-calls" : "btrace-diff",
			job->request->explain
				? "is in code that the explained call never reached"
				: "is in code that the selected history never reached",
			call->histories->index_version);
	vec_each(row, &rows) {
		if (!row->is_known)
			row->position.thread = BT_ANY_THREAD;
		job->output.text.failed |= !vec_push(&listing->positions, row->position);
	}
	vec_free(&rows);
	return status;
}

bool is_comparison(const struct view *view, const struct request *request)
{
	return view->options & OPTIONS_DIFF || request->explain;
}

enum status run_comparison(const struct call *call, const struct view *view,
			   const struct request *request)
{
	const struct diff_call wrapped = { *request, call };
	struct view noting = *view;
	enum status status;

	if (request->explain ? explain_lists_decisions(request) : request->flow)
		noting.run = list_with_positions;
	status = view_run(&noting, call->host, &wrapped.request, call->histories->shown);
	if (status == STATUS_OK && !request->explain && !request->call &&
	    call->histories->shows_live && !live_has_ended(&call->recorder->live))
		host_tell(
			call->host,
			"the program has not ended, so what the old run did later looks like a difference.");
	return status;
}
