#include "plugin/calls/call_costs.h"

#include "plugin/rankings/column_fit.h"
#include "plugin/view/notices.h"

#include <btplug/library_code.h>
#include <btplug/settle.h>

bool check_call_stacks(const struct job *job)
{
	if (job->summary->source != BT_SOURCE_LBR || job->summary->stack_mode == BT_STACK_ALL ||
	    has_call_stacks(job->summary))
		return true;
	host_tell(job->host, "calls cannot be followed: %s.", why_no_runs(job));
	return false;
}

enum field default_measure(const struct bt_summary *summary)
{
	return summary->has_cycles         ? FIELD_CYCLES
	       : bt_has_durations(summary) ? FIELD_NS
					   : FIELD_INSNS;
}

bool check_measure(const struct job *job, enum field measure)
{
	if (recording_fills(job->summary, measure))
		return true;
	host_tell(job->host, "%s has no %s to sort by", job->summary->path,
		  measure == FIELD_CYCLES ? "cycles" : "times");
	return false;
}

uint64_t work_measure(const struct bt_work *work, enum field measure)
{
	return measure == FIELD_CYCLES   ? work->cycles
	       : measure == FIELD_NS     ? work->nanoseconds
	       : measure == FIELD_OFF_NS ? work->off_nanoseconds
					 : work->insns;
}

uint64_t weight_of(const struct bt_work *work, const struct bt_work *whole)
{
	return whole->samples ? work->samples : whole->cycles ? work->cycles : work->insns;
}

static struct value estimate_if(bool is_estimate, struct value value)
{
	value.mark = is_estimate ? '~' : '\0';
	return value;
}

struct value work_value(const struct job *job, const struct bt_work *work,
			const struct bt_work *whole, enum field field)
{
	/* A trace's timing packets do not fall on calls and returns. */
	const bool is_trace = job->summary->source == BT_SOURCE_PT;

	switch (field) {
	case FIELD_INSNS:
		return count_if(!why_no_runs(job), work->insns);
	case FIELD_CYCLES:
		return estimate_if(is_trace,
				   count_if(work->cycles || work->cycle_insns, work->cycles));
	case FIELD_IPC:
		return estimate_if(is_trace,
				   ratio_value((double)work->cycle_insns, (double)work->cycles, 2));
	case FIELD_NS:
		return estimate_if(true, count_value(work->nanoseconds));
	case FIELD_OFF_NS:
		return estimate_if(work->off_nanoseconds, count_value(work->off_nanoseconds));
	case FIELD_PERCENT:
		return estimate_if(is_trace && whole->cycles,
				   percent_value(weight_of(work, whole), weight_of(whole, whole)));
	default:
		return NO_VALUE;
	}
}

struct value function_cell(struct ranking *ranking, const struct bt_function *function,
			   enum field field)
{
	if (field == FIELD_START)
		return function->size ? address_value(function->entry.link_address) : NO_VALUE;
	/* The symbol at an inlined function's address is that of the function around it. */
	if (field == FIELD_SYM && function->size && function->name)
		return distinct_name_value(ranking, function);
	if (function->size || field == FIELD_DSO)
		return place_value(&ranking->scratch, &function->entry, field, ranking->for_people);
	return text_value(field == FIELD_SYM && ranking->for_people ? "[unknown]" : NULL);
}

struct value call_site_cell(struct ranking *ranking, const struct bt_space *space, uint64_t address)
{
	const struct bt_place site = bt_place_at(space, address);
	struct bt_line line = bt_space_line(space, address);

	bt_charge_library_code(&site, NULL, &line);
	return line_value(&ranking->scratch, &line, ranking->for_people);
}

void tell_of_tree(const struct ranking *ranking, const struct bt_calltree_counts *counts)
{
	struct job *job = ranking->job;
	const struct bt_work *whole = &counts->total;
	SCRATCH_TEXT(total, &job->output.text);

	output_flush(&job->output);
	if (!job_goes_on(job))
		return;
	text_add_grouped(&total, weight_of(whole, whole));
	if (ranking->for_people && ranking->shown.count && weight_of(whole, whole))
		host_tell(job->host, "percentages are of %s %s.", text_string(&total),
			  whole->samples  ? "samples"
			  : whole->cycles ? "cycles"
					  : "instructions");
	if (has_call_stacks(job->summary))
		host_tell(
			job->host,
			"these are sampled call stacks, which count neither calls nor instructions.");
	else if (job->summary->source == BT_SOURCE_LBR)
		host_tell(
			job->host,
			"these are sampled runs: a call has only the cost and the callers that its sample shows. perf record --call-graph lbr gets whole stacks.");
	else if (why_no_runs(job))
		host_tell(job->host, "only calls are counted: %s.", why_no_runs(job));
	tell_gaps(job, counts->gaps);
}
