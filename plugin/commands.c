#include "plugin/commands.h"

#include "plugin/annotate/views.h"
#include "plugin/calls/views.h"
#include "plugin/diff/views.h"
#include "plugin/export_formats.h"
#include "plugin/history/backtrace.h"
#include "plugin/history/history.h"
#include "plugin/info/views.h"
#include "plugin/paths/views.h"
#include "plugin/rankings/views.h"
#include "plugin/view/notices.h"
#include "plugin/view/results.h"
#include "plugin/view/truncation.h"

#include <support/util.h>

enum {
	RANKING_OPTIONS = OPTIONS_SELECT | OPTIONS_OUTPUT | OPTIONS_LIMIT | OPTIONS_RANK
};

static enum status view_functions_or_totals(struct job *job)
{
	return job->request->children ? view_function_totals(job) : view_functions(job);
}

static enum status view_calls_or_explain(struct job *job)
{
	return job->request->explain ? view_explain(job, NULL) : view_calls(job);
}

static const struct view views[] = {
	{
		.name = "info",
		.summary = "Describe a recording, and how much of it can be used.",
		.details =
			"Decodes the whole recording, and counts instructions, branches, cycles and gaps. Lists what\n"
			"was dropped and why, and the binaries that are missing.\n",
		.example = "--format json",
		.options = OPTIONS_SELECT | OPTIONS_OUTPUT,
		.run = view_info,
	},
	{
		.name = "history",
		.summary = "List the branches that were taken, oldest first.",
		.details =
			"A row is a run of straight-line code and the branch that ended it. A row where tracing\n"
			"stops or starts has only one end, and a gap is shown where it falls. In GDB the default\n"
			"is the last 32 rows, numbered back from the end.\n",
		.example = "--calls -n 20",
		.options = OPTIONS_SELECT | OPTIONS_OUTPUT | OPTIONS_LIMIT | OPTIONS_HISTORY |
			   OPTIONS_SOURCE | OPTIONS_ROW_FILTER,
		.needs_branches = true,
		.has_brstack = true,
		.run = view_history,
	},
	{
		.name = "backtrace",
		.summary =
			"Show the chain of calls as the history has it, without reading the stack.",
		.details =
			"The chain is that of a thread that crashed, or else of the thread that ran last. In GDB it is\n"
			"taken at the position in a replay, or at the live thread's stop. If a return, call or jump\n"
			"went to a bad address, it names that branch and gives the chain from before it. Functions\n"
			"that made tail calls are listed too. Of a deep chain only both ends are shown without --all.\n"
			"With --under, the chain is that at the last instruction that ran inside FUNC.\n",
		.example = "--pid 4242",
		.options = OPTIONS_THREAD | OPTIONS_OUTPUT | OPTIONS_LIMIT,
		.needs_branches = true,
		.run = view_backtrace,
	},
	{
		.name = "branches",
		.summary = "Rank the branches that were taken.",
		.details =
			"A row is a source and a target. Mispred% is the rate among the times that the branch was\n"
			"taken, and Cycles is the mean of the blocks that end in the branch. An indirect branch\n"
			"shows each target's share.\n",
		.example = "--sort mispredicts --min-percent 1",
		.options = RANKING_OPTIONS | OPTIONS_ROW_FILTER,
		.needs_branches = true,
		.adds_up = true,
		.run = view_branches,
	},
	{
		.name = "blocks",
		.summary = "Rank runs of straight-line code by their cycles.",
		.details =
			"A row is straight-line code from one start address to one taken branch, so rows can overlap.\n"
			"Cycles is the mean for one execution. Without cycles, Percent is the share of instructions.\n",
		.example = "--sort cycles_max -n 10",
		.options = RANKING_OPTIONS | OPTIONS_ROW_FILTER,
		.needs_branches = true,
		.adds_up = true,
		.run = view_blocks,
	},
	{
		.name = "functions",
		.summary = "Rank functions by their cycles, with calls, instructions and IPC.",
		.details =
			"Count is the number of calls, tail calls included. Only the totals that --children adds\n"
			"include a function's callees.\n",
		.example = "--inline",
		.options = RANKING_OPTIONS | OPTIONS_ROW_FILTER | OPTIONS_FUNCTIONS,
		.needs_branches = true,
		.adds_up = true,
		.run = view_functions_or_totals,
	},
	{
		.name = "callers",
		.argument = "FUNC",
		.summary = "Rank the functions that called a function.",
		.details =
			"A row has the calls of FUNC from one caller, and their cost with FUNC's callees. Source is\n"
			"the costliest call site. PLT stubs and thunks are part of what they call.\n",
		.example = "malloc --depth 3",
		.options = RANKING_OPTIONS | OPTIONS_ROW_FILTER | OPTIONS_RELATIVES,
		.needs_branches = true,
		.adds_up = true,
		.run = view_callers,
	},
	{
		.name = "callees",
		.argument = "FUNC",
		.summary = "Rank the functions that a function called.",
		.details =
			"A row has FUNC's calls of one function, and their cost with that function's callees. Source\n"
			"is the costliest call site. PLT stubs and thunks are part of what they call.\n",
		.example = "main --depth 3",
		.options = RANKING_OPTIONS | OPTIONS_ROW_FILTER | OPTIONS_RELATIVES,
		.needs_branches = true,
		.adds_up = true,
		.run = view_callees,
	},
	{
		.name = "calls",
		.argument = "FUNC",
		.summary =
			"Show how the cost of a function's calls varies, and list the costliest.",
		.details =
			"Cost includes callees. It is cycles or time where those were measured, and otherwise\n"
			"instructions; --sort chooses another. Calls are numbered from 1 in order of entry, and\n"
			"--under FUNC --call N limits any view to one of them. --explain N compares call N with the\n"
			"call of median cost, by function and by decision. TSV and JSON then have the functions, or\n"
			"with --flow the decisions, whose rows btrace-goto takes in GDB.\n",
		.example = "main -n 3",
		.options = RANKING_OPTIONS | OPTIONS_CALLS | OPTIONS_SOURCE,
		.needs_branches = true,
		.needs_room = true,
		.adds_up = true,
		.check = explain_check_request,
		.run = view_calls_or_explain,
	},
	{
		.name = "loops",
		.summary = "Rank loops, with their trip counts and cycles per iteration.",
		.details =
			"Count is how often a loop was entered. Trips gives the range of its trip counts, and the\n"
			"most frequent count with its share; --fields sym,trips lists every count.\n"
			"A loop includes inner loops, but no callees.\n",
		.example = "--sort iterations",
		.options = RANKING_OPTIONS | OPTIONS_ROW_FILTER,
		.needs_branches = true,
		.adds_up = true,
		.run = view_loops,
	},
	{
		.name = "annotate",
		.argument = "FUNC",
		.summary = "Show a function's source and assembly, with counts, cycles and IPC.",
		.details =
			"FUNC is a name or an address. Write FILE:FUNC if several binaries or source files have it.\n"
			"A legend under the table explains the columns.\n",
		.example = "main --lines",
		.options = RANKING_OPTIONS | OPTIONS_ANNOTATE | OPTIONS_SOURCE,
		.needs_branches = true,
		.adds_up = true,
		.run = view_annotate,
	},
	{
		.name = "paths",
		.argument = "[FUNC]",
		.summary = "Rank the paths through a function, or the paths that lead to a place.",
		.details =
			"A path runs from the entry or a loop's head to a return or a back edge, and steps over\n"
			"calls. After a line's number, T is a branch taken, N one not taken and * an indirect jump.\n"
			"--format dot and svg plot the function, with its hottest path in bold. There, -n N keeps\n"
			"the N blocks that ran most often, and --min-percent P those with P% of the greatest count.\n",
		.example = "main --format svg -o main.svg",
		.options = RANKING_OPTIONS | OPTIONS_PATHS | OPTIONS_SOURCE,
		.needs_branches = true,
		.has_plots = true,
		.adds_up = true,
		.run = view_paths,
	},
	{
		.name = "diff",
		.argument = "[FUNC] [OLD...] [NEW]",
		.summary =
			"Compare two runs: where the cost has changed, or where their paths part.",
		.details =
			"A row is a function, or with FUNC a source line, and the largest change comes first. With\n"
			"--flow, a row is a decision that only one side made, and several OLD runs cancel noise.\n"
			"NEW defaults to perf.data, and OLD to perf.data.old. In GDB and perf, NEW is the history\n"
			"that is being shown, and btrace-goto takes the rows of --flow.\n",
		.example = "--flow passed.data",
		.options = OPTIONS_SELECT | OPTIONS_OUTPUT | OPTIONS_LIMIT | OPTIONS_DIFF |
			   OPTIONS_ROW_FILTER | OPTIONS_SOURCE,
		.needs_branches = true,
		.needs_room = true,
		.adds_up = true,
		.check = diff_check_request,
		.run = view_diff,
	},
	{
		.name = "export",
		.summary =
			"Write the history for Perfetto, flame graphs, KCachegrind, a compiler or a browser.",
		.details = export_details,
		.example = "--format html -o report.html",
		.options = OPTIONS_SELECT | OPTIONS_EXPORT | OPTIONS_SOURCE,
		.needs_branches = true,
		.adds_up = true,
		.needs_room = true,
		.check = export_check_request,
		.run = view_export,
	},
	{
		.name = "dump",
		.summary = "List the raw records, branch stack entries and PT packets.",
		.details =
			"Rows are in the order of the file, with their offsets in it. No code is needed.\n",
		.example = "-n 100",
		.options = OPTIONS_OUTPUT | OPTIONS_LIMIT,
		.run = view_dump,
	},
};

const struct view *view_at(size_t index)
{
	return index < ARRAY_SIZE(views) ? &views[index] : NULL;
}

const struct view *view_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(views); i++)
		if (!strcmp(views[i].name, name))
			return &views[i];
	return NULL;
}

void view_describe(const struct view *view, const char *prefix, unsigned input_options,
		   struct text *help)
{
	text_printf(help, "%s\nUsage: %s%s%s%s [OPTIONS]\n\n%s\nOptions:\n", view->summary, prefix,
		    view->name, view->argument ? " " : "", view->argument ? view->argument : "",
		    view->details);
	options_describe(view->options | input_options, help);
	text_printf(help, "\nExample: %s%s %s\n", prefix, view->name, view->example);
}

static bool fail_to_merge(const struct view *view, struct bt_error *error)
{
	return bt_fail(
		error,
		"%s shows one recording; only the profile views and export can merge several",
		view->name);
}

static bool check_request(const struct view *view, const struct request *request,
			  unsigned input_options, struct bt_error *error)
{
	if (request->more_inputs.count && !view->adds_up)
		return fail_to_merge(view, error);
	if (view->argument && *view->argument != '[' && !request->argument && !request->help)
		return bt_fail(error, "%s needs a function", view->name);
	if (request->argument && !view->argument)
		return bt_fail(
			error, "%s takes no argument such as '%s'%s", view->name, request->argument,
			input_options & OPTIONS_FILE ? "; a recording is named with -i" : "");
	if (view->check && !view->check(request, error))
		return false;
	if (request->format >= FORMAT_BRSTACK &&
	    !(request->format >= FORMAT_DOT ? view->has_plots : view->has_brstack))
		return bt_fail(error, "%s has the formats table, tsv%s", view->name,
			       view->has_plots     ? ", json, dot and svg"
			       : view->has_brstack ? ", json, brstack and brstacksym"
						   : " and json");
	return true;
}

bool view_prepare(const struct view *view, const struct host *host, unsigned input_options,
		  char **words, size_t count, struct request *request, enum status *status)
{
	const unsigned groups =
		view->options | input_options | (view->argument ? 0 : OPTIONS_NO_ARGUMENT);
	AUTO_FREE struct text help = { 0 };
	struct bt_error error;

	if (!request_parse(request, groups, words, count, &error) ||
	    (groups & OPTIONS_DIFF &&
	     !diff_sort_operands(request, !(input_options & OPTIONS_FILE), &error)) ||
	    !check_request(view, request, input_options, &error)) {
		host_tell(host, "%s; see %s%s --help", error.message, host->prefix, view->name);
		*status = bt_error_code_of(&error) == BT_ERROR_NO_MEMORY ? STATUS_UNUSABLE
									 : STATUS_USAGE;
		return false;
	}
	*status = STATUS_OK;
	if (!request->help)
		return true;
	view_describe(view, host->prefix, input_options, &help);
	if (help.failed) {
		host_tell(host, "out of memory");
		*status = STATUS_UNUSABLE;
	} else {
		host->write(host->context, help.bytes.items, help.bytes.count);
	}
	return false;
}

static struct bt_recording *open_inputs(const struct host *host, const struct request *request,
					struct bt_error *error)
{
	const struct bt_open_options options = open_options_of(request);
	VEC(const char *) paths = { 0 };
	struct bt_recording *recording;
	bool ok = vec_push(&paths, request->input ? request->input : "perf.data");

	vec_each(path, &request->more_inputs)
		ok = ok && vec_push(&paths, *path);
	if (!ok)
		bt_fail_no_memory(error);
	vec_each(path, &paths)
		ok = ok && can_read(host, *path, error);
	recording = ok ? bt_recording_merge(paths.items, paths.count, &options, error) : NULL;
	vec_free(&paths);
	return recording;
}

struct bt_recording *open_requested(const struct host *host, const struct request *request)
{
	struct bt_error error;
	struct bt_recording *recording = open_inputs(host, request, &error);

	if (!recording) {
		host_tell(host, "%s%s", error.message,
			  request->input || !access("perf.data", F_OK)
				  ? ""
				  : ". Record one with: btplug record -- COMMAND");
		return NULL;
	}
	tell_warnings(host, recording);
	return recording;
}

static enum status run_job(const struct view *view, const struct host *host,
			   const struct request *request, const struct bt_recording *recording)
{
	struct job job;
	struct bt_error error;
	enum status status;

	if (bt_recording_summary(recording)->member_count && !view->adds_up) {
		fail_to_merge(view, &error);
		host_tell(host, "%s", error.message);
		return STATUS_USAGE;
	}
	status = job_init(&job, host, request, recording);
	if (status != STATUS_OK || job.stopped)
		return job_finish(&job, status);
	status = STATUS_UNUSABLE;
	job.adds_up_cycles = view->adds_up;
	if (view->needs_room && host->results)
		results_free_large(host->results);
	if (view->needs_branches && job.summary->source == BT_SOURCE_NONE)
		tell_no_branches(host, job.summary);
	else
		status = view->run(&job);
	output_flush(&job.output);
	if (status == STATUS_OK && job_goes_on(&job) && job.adds_up_cycles)
		tell_hybrid(&job);
	if (status == STATUS_OK && job_goes_on(&job) && job.summary->synthetic)
		host_tell(
			host,
			"the cycles, prediction and speculation in this recording are synthetic: made up, not measured.");
	return job_finish(&job, status);
}

enum status view_run(const struct view *view, const struct host *host,
		     const struct request *request, const struct bt_recording *recording)
{
	const bool was_stale = bt_recording_stale_file(recording);
	const enum status status = run_job(view, host, request, recording);
	const char *changed = was_stale ? NULL : bt_recording_stale_file(recording);

	/*
	 * This is no error, since a recording or a jitdump that is still being written only grows.
	 */
	if (changed && !truncation_is_pending())
		host_tell(host, "%s changed while it was being read, so the output may be wrong.",
			  changed);
	return truncation_check(host, recording, status);
}

enum status view_run_requested(const struct view *view, const struct host *host,
			       const struct request *request)
{
	struct bt_recording *recording = open_requested(host, request);
	const enum status status = recording ? view_run(view, host, request, recording)
					     : truncation_check(host, NULL, STATUS_UNUSABLE);

	bt_recording_close(recording);
	return status;
}
