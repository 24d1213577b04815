/*
 * calls --explain: a diff whose two runs are two calls in one recording. The typical call is the
 * old run, and the explained call is the new one.
 */
#include "plugin/calls/typical_call.h"
#include "plugin/diff/tables.h"
#include "plugin/rankings/columns.h"
#include "plugin/view/notices.h"

#include <inttypes.h>

static const struct cost_kind {
	const char *name;
	enum field field;
	const char *unit;
} cost_kinds[] = {
	{ "insns", FIELD_INSNS, "instructions" },
	{ "cycles", FIELD_CYCLES, "cycles" },
	{ "ns", FIELD_NS, "ns" },
	{ "off_ns", FIELD_OFF_NS, "ns off the CPU or in the kernel" },
};

/* Returns NULL if --sort names no cost. */
static const struct cost_kind *kind_of_cost(const char *sort, enum field by_default)
{
	for (size_t i = 0; i < ARRAY_SIZE(cost_kinds); i++)
		if (sort ? !strcmp(sort, cost_kinds[i].name) : cost_kinds[i].field == by_default)
			return &cost_kinds[i];
	return NULL;
}

bool explain_check_request(const struct request *request, struct bt_error *error)
{
	if (!request->explain)
		return !(request->against || request->flow || request->unfold ||
			 request->children || request->source_paths.count) ||
		       bt_fail(error,
			       "--against, --flow, --unfold, --children and --source-path go with --explain");
	if (request->under || request->call)
		return bt_fail(error,
			       "--explain selects its own calls, so it takes no --under or --call");
	if (request->against == request->explain)
		return bt_fail(error, "--against needs another call than that of --explain");
	if (request->min_percent > 0)
		return bt_fail(error,
			       "--explain has no percentages, so --min-percent does not apply");
	if (!kind_of_cost(request->sort, FIELD_INSNS))
		return bt_fail(error, "with --explain, --sort takes insns, cycles, ns or off_ns");
	if (request->flow && request->children)
		return bt_fail(error, "--children does not go with --flow");
	if (request->unfold && !explain_lists_decisions(request))
		return bt_fail(error, "with TSV, JSON or --fields, --unfold needs --flow");
	return true;
}

static void add_cost(struct text *text, const struct job *job, const struct numbered_call *call,
		     const struct cost_kind *kind)
{
	const struct value cost = work_value(job, &call->work, &call->work, kind->field);

	text_add(text, call->has_ended ? " took " : " is unfinished, and had taken ");
	if (cost.type == VALUE_UNKNOWN)
		text_add(text, "an unknown number of");
	text_add_cell(text, &cost);
	text_printf(text, " %s", kind->unit);
}

/* Says which calls are compared: above a table, and in messages beside TSV and JSON. */
static void introduce(struct job *job, const struct call_pair *pair, const struct cost_kind *kind)
{
	SCRATCH_TEXT(explained, &job->output.text);
	SCRATCH_TEXT(typical, &job->output.text);

	text_printf(&explained, " %" PRIu64 " of ", pair->explained.number);
	text_add_printable(&explained, job->request->argument);
	add_cost(&explained, job, &pair->explained, kind);
	text_add(&explained, ", callees included.");
	text_printf(&typical, " %" PRIu64, pair->typical.number);
	add_cost(&typical, job, &pair->typical, kind);
	if (pair->other_count == 1) {
		text_add(&typical, ", and is the only other finished call");
	} else if (pair->other_count) {
		text_add(&typical, ", and is taken as typical: the median of the other ");
		text_add_grouped(&typical, pair->other_count);
		text_add(&typical, " calls");
	}
	if (job->request->format == FORMAT_TABLE) {
		text_printf(&job->output.text, "Call%s\nCall%s.\n", text_string(&explained),
			    text_string(&typical));
	} else {
		host_tell(job->host, "call%s", text_string(&explained));
		host_tell(job->host, "call%s.", text_string(&typical));
	}
}

static enum status show(struct comparison *comparison, const struct call_pair *pair,
			const struct cost_kind *kind, row_positions *positions)
{
	struct job *job = comparison->job;
	const struct request *request = job->request;
	struct column_choice for_costs, for_decisions;

	if ((!request->flow && !choose_extra_cost_columns(job, kind->field, &for_costs)) ||
	    (explain_lists_decisions(request) && !choose_flow_columns(comparison, &for_decisions)))
		return STATUS_USAGE;
	if (!comparison_profile(comparison))
		return STATUS_UNUSABLE;
	introduce(job, pair, kind);
	if (!request->flow && !show_extra_costs(comparison, kind->field, kind->unit, &for_costs))
		return STATUS_UNUSABLE;
	if (explain_lists_decisions(request) && job_goes_on(job) &&
	    !show_decisions(comparison, &for_decisions, positions))
		return STATUS_UNUSABLE;
	if (job_goes_on(job))
		job_tell_missing(job);
	return STATUS_OK;
}

static struct request selecting_call(const struct request *request, uint64_t number)
{
	struct request selecting = *request;

	selecting.under = request->argument;
	selecting.call = number;
	return selecting;
}

static enum status compare(struct job *job, const struct call_pair *pair,
			   const struct cost_kind *kind, row_positions *positions)
{
	const struct request explained = selecting_call(job->request, pair->explained.number);
	const struct request typical = selecting_call(job->request, pair->typical.number);
	struct comparison comparison;
	struct job own;
	enum status status = job_init(&own, job->host, &explained, job->recording);

	if (status == STATUS_OK && !own.stopped) {
		own.adds_up_cycles = job->adds_up_cycles;
		status = comparison_open_part(&comparison, &own, &typical)
				 ? show(&comparison, pair, kind, positions)
				 : STATUS_UNUSABLE;
		status = comparison_close(&comparison, status);
	}
	job->stopped = !job_goes_on(&own);
	return job_finish(&own, status);
}

enum status view_explain(struct job *job, row_positions *positions)
{
	const struct cost_kind *kind =
		kind_of_cost(job->request->sort, default_measure(job->summary));
	struct call_pair pair;
	enum status status;

	if (!check_measure(job, kind->field))
		return STATUS_USAGE;
	if (job->summary->source != BT_SOURCE_PT) {
		host_tell(
			job->host,
			"--explain needs a trace, not samples; record with Intel PT or btplug record --software");
		return STATUS_UNUSABLE;
	}
	status = find_call_pair(job, kind->field, &pair);
	return status == STATUS_OK && job_goes_on(job) ? compare(job, &pair, kind, positions)
						       : status;
}
