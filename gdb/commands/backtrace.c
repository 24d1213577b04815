#include "gdb/commands/backtrace.h"

#include "gdb/commands/navigate.h"
#include "gdb/session/histories.h"
#include "gdb/session/query.h"
#include "gdb/session/recording_state.h"
#include "gdb/session/replay_state.h"
#include "plugin/history/backtrace.h"

#include <btplug/processes.h>

#include <signal.h>

/* A view's function receives only its job, so the call is stored after the request. */
struct backtrace_call {
	struct request request;
	const struct call *call;
};

bool is_backtrace(const struct view *view)
{
	return view->run == view_backtrace;
}

static bool has_crashed(const struct call *call)
{
	const struct debuggee *debuggee = call->recorder->live.debuggee;
	const int signal = debuggee ? debuggee->spool.header->stop_signal
				    : (int)query_value(call, "$_siginfo.si_signo");

	return bt_signal_is_crash(signal) && signal != SIGTRAP; /* a breakpoint raises that too */
}

static enum status show_at_position(struct job *job)
{
	const struct call *call = ((const struct backtrace_call *)job->request)->call;
	struct backtrace_scope scope = { .index = histories_index(call),
					 .is_live = call->histories->shows_live,
					 .is_replayed = replay_is_active(call->replay) };
	const bool has_position = (scope.is_live || scope.is_replayed) && !job_selects(job);

	if (!scope.index || !(has_position ? current_position(call, &scope.position)
					   : backtrace_choose_end(job, &scope)))
		return STATUS_UNUSABLE;
	if (scope.is_live &&
	    histories_live_thread(call) == bt_index_thread(scope.index, scope.position.thread)->tid)
		scope.crash = has_crashed(call) ? CRASH_YES : CRASH_NO;
	return view_backtrace_in(job, scope);
}

enum status run_backtrace(const struct call *call, const struct view *view,
			  const struct request *request)
{
	const struct backtrace_call wrapped = { *request, call };
	struct view scoped = *view;

	scoped.run = show_at_position;
	return histories_prepare(call)
		       ? view_run(&scoped, call->host, &wrapped.request, call->histories->shown)
		       : STATUS_UNUSABLE;
}
