/* The messages after a history, which explain why it is empty or what it lacks. */
#include "plugin/history/listing.h"
#include "plugin/view/notices.h"

static void tell_why_empty(const struct listing *listing)
{
	const struct job *job = listing->job;
	const char *why = "the trace holds no executed code";

	if (job_selects(job) || listing->filters)
		why = "nothing in the recording matches the selection";
	else if (listing->gaps)
		why = "all of the history is a gap";
	else if (job->summary->source == BT_SOURCE_LBR)
		why = job->request->mode == HISTORY_BRANCHES
			      ? "every branch stack is empty"
			      : "no run could be checked against the code";
	else if (job->summary->source == BT_SOURCE_SAMPLES)
		why = SAMPLES_LACK_RUNS;
	else if (job->request->mode == HISTORY_PSB)
		why = "tracing was off at every PSB packet; -q also reads the other packets";
	host_tell(job->host, "no rows: %s.", why);
}

static void tell_left_out(const struct job *job)
{
	const struct bt_summary *summary = job->summary;
	const char *note = NULL;

	if (summary->source == BT_SOURCE_SAMPLES)
		note = "No Insns: perf's options make it send samples, which have no instruction counts. For those, select in --dlarg instead, as in --dlarg 'history --time ...'.";
	else if (summary->software && !summary->has_cycles)
		note = "No Cycles, IPC or Pred: btplug record gets them on a CPU with PT or LBR.";
	else if (summary->source == BT_SOURCE_PT && !summary->has_cycles)
		note = "No Cycles or IPC: record with -e intel_pt/cyc/u. No Pred: record with -b.";
	else if (summary->source == BT_SOURCE_PT)
		note = "No Pred: record with perf record -b. A row's Cycles cover the number of instructions under Over.";
	else if (summary->stack_mode != BT_STACK_ALL)
		note = "No Insns or IPC: these stacks hold only some branches; perf record -b holds all.";
	else if (!summary->has_cycles)
		note = "No Cycles or IPC: only Intel's branch stacks have them, from Skylake on.";
	if (note)
		host_note(job->host, "%s", note);
}

void listing_tell_notes(const struct listing *listing)
{
	const struct job *job = listing->job;
	const struct request *request = job->request;

	if (!listing->rows)
		tell_why_empty(listing);
	else if (listing->lister == &branch_lister && request->format == FORMAT_TABLE &&
		 !request->fields)
		tell_left_out(job);
	else if (listing->lister == &line_lister && table_wants(&listing->table, COL_SOURCE) &&
		 !listing->saw_source)
		host_tell(job->host,
			  "this code has no line information, so a row is a function; %s.",
			  no_lines_advice(job->recording, NULL));
	if (listing->rows && job->summary->software && table_wants(&listing->table, COL_TIME))
		host_note(
			job->host,
			"the software recorder's times show the order of events, not the program's own speed.");
	if (listing->gaps && !listing->lister->table_columns)
		host_tell(job->host,
			  "the history has gaps; a new branch stack begins after each gap.");
	if (listing->gaps && job->summary->container == BT_CONTAINER_RAW &&
	    request->mode < HISTORY_PACKETS)
		host_tell(
			job->host,
			"to decode bare packets, give their code with --elf or --raw. Some traces also need --cpu-model, for the processor's errata.");
	job_tell_missing(job);
	if (listing->saw_uncounted_loop)
		host_tell(job->host,
			  "a loop or recursion of direct branches ran; PT does not say how often.");
}
