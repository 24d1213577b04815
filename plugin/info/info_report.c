/* The info view as a report for people: a label and a sentence on each line. */
#include "plugin/info/info.h"
#include "plugin/view/notices.h"
#include "plugin/view/process_text.h"

enum {
	MAX_ORDINARY_PROCESSES = 20
};

struct report {
	struct text *out;
	const char *label; /* the previous line's label, which is not repeated */
	const struct bt_summary *summary;
	const struct bt_totals *totals;
};

/* Ends the previous line and begins a new one. Returns the text to append to. */
static struct text *line(struct report *report, const char *label)
{
	const bool repeats = report->label && !strcmp(report->label, label);

	text_printf(report->out, "%s%-14s", report->label ? "\n" : "", repeats ? "" : label);
	report->label = label;
	return report->out;
}

/*
 * Appends `format` with the number in place of #. Text in braces, such as {s}, appears only in the
 * plural.
 */
static void add_count(struct text *out, const char *format, uint64_t number)
{
	for (bool in_plural = false; *format; format++) {
		if (*format == '#')
			text_add_grouped(out, number);
		else if (*format == '{' || *format == '}')
			in_plural = *format == '{';
		else if (!in_plural || number != 1)
			text_add_bytes(out, format, 1);
	}
}

static void report_source(struct report *report)
{
	static const char *const stacks[] = { "of all taken branches",
					      "filtered by kind of branch, which give no runs",
					      "in call-stack mode, which give no runs" };
	const struct bt_summary *summary = report->summary;
	struct text *out = line(report, "Source");

	if (summary->source == BT_SOURCE_NONE) {
		text_add(out, "no branch data");
	} else if (summary->source == BT_SOURCE_SAMPLES) {
		text_add(out, "branches that perf decoded, without instruction counts");
	} else if (summary->source == BT_SOURCE_LBR) {
		text_printf(out, "branch stacks (LBR) %s", stacks[summary->stack_mode]);
	} else {
		text_printf(out, "Intel PT, %s%s, ",
			    summary->container == BT_CONTAINER_RAW ? "bare packets"
			    : summary->per_cpu                     ? "per CPU"
								   : "per thread",
			    summary->snapshot ? ", snapshot" : "");
		add_count(out, "# byte{s} in ", summary->trace_bytes);
		add_count(out, "# stream{s}", summary->stream_count);
	}
	if (summary->software)
		text_add(
			line(report, "Source"),
			"from the software recorder: real control flow; its times give order only");
	else if (summary->cpu_name)
		text_add_printable(line(report, "Processor"), summary->cpu_name);
	for (size_t i = 0; i < summary->core_count; i++) {
		text_add(i ? report->out : line(report, "Processor"), i ? ", " : "hybrid: ");
		text_add_printable(report->out, summary->cores[i]);
	}
	if (summary->lacks_branches)
		text_add(line(report, "Branches"), "not traced: it was recorded with branch=0");
	if (summary->source == BT_SOURCE_PT && summary->cpu.family)
		text_printf(line(report, "Processor"), "errata of %u/%u/%u", summary->cpu.family,
			    summary->cpu.model, summary->cpu.stepping);
}

static void report_events(struct report *report)
{
	for (size_t i = 0; i < report->summary->event_count; i++) {
		const struct bt_event *event = &report->summary->events[i];

		text_add_printable(line(report, "Events"), event->name);
		if (event->samples)
			add_count(report->out, ", # sample{s}", event->samples);
		text_add(report->out, event->used ? " (used)" : " (not used)");
	}
}

static void report_cycles(struct report *report)
{
	const struct bt_summary *summary = report->summary;
	struct text *out = line(report, "Cycles");

	if (!summary->has_cycles) {
		text_add(out, "- (not recorded)");
		return;
	}
	add_count(out,
		  summary->source == BT_SOURCE_PT ? "# while tracing was on" : "# in the entries",
		  report->totals->cycles);
	if (summary->source == BT_SOURCE_PT)
		add_count(out, ", # while it was off", report->totals->paused_cycles);
	if (summary->synthetic)
		text_add(out, " (synthetic)");
}

static void report_stacks(struct report *report)
{
	const struct bt_totals *totals = report->totals;

	add_count(line(report, "Samples"), "#", totals->samples);
	add_count(line(report, "Entries"), "#", totals->entries);
	if (report->summary->has_prediction)
		add_count(report->out, ", # mispredicted", totals->mispredicted);
	if (report->summary->has_speculation)
		add_count(report->out, ", # on a wrong path", totals->wrong_path);
	add_count(line(report, "Runs"), "# checked against the code", totals->runs);
	add_count(report->out, ", # rejected", totals->rejected_runs);
}

static void report_segments(struct report *report)
{
	const struct bt_totals *totals = report->totals;

	add_count(line(report, "PSBs"), "#, ", totals->segments);
	add_count(report->out, "# with an address (the rows of history -qq)",
		  totals->psb_addresses);
	if (!totals->segments)
		return;
	add_count(line(report, "PSBs"), "# instruction{s} apart on average",
		  totals->segment_instructions / totals->segments);
	add_count(report->out, ", # at most", totals->max_segment_instructions);
	add_count(line(report, "Fast path"), "# of ", totals->fast_segments);
	add_count(report->out, "# segment{s}", totals->segments);
}

static void report_history(struct report *report)
{
	const struct bt_totals *totals = report->totals;
	const bool is_lbr = report->summary->source == BT_SOURCE_LBR;

	add_count(line(report, "Threads"), "#", totals->threads);
	if (is_lbr)
		report_stacks(report);
	add_count(line(report, "Instructions"),
		  info_knows_instructions(report->summary, totals) ? "#" : "-",
		  totals->instructions);
	add_count(line(report, "Branches"), "#", totals->branches);
	report_cycles(report);
	if (is_lbr)
		return;
	add_count(line(report, "Pauses"), "# (system calls, interrupts, switches)", totals->pauses);
	if (totals->signals)
		add_count(report->out, ", # with a signal", totals->signals);
	if (totals->ptwrites)
		add_count(line(report, "PTWRITEs"), "#", totals->ptwrites);
	add_count(line(report, "Gaps"), "#", totals->gaps);
	if (report->summary->source == BT_SOURCE_PT)
		report_segments(report);
}

static bool is_ordinary(const struct bt_process *process)
{
	return process->facts.end == BT_PROCESS_EXITED && !process->facts.code &&
	       !(process->facts.flags & BT_PROCESS_CUT_SHORT);
}

/* A build runs thousands of processes, so after the first few only the unusual ends are listed. */
static void report_processes(struct report *report, const struct bt_recording *recording)
{
	const struct bt_process *process;
	uint64_t left_out = 0;

	for (size_t i = 0; (process = bt_recording_process(recording, i)); i++)
		if (i >= MAX_ORDINARY_PROCESSES && is_ordinary(process))
			left_out++;
		else
			text_add_process(line(report, "Processes"), process);
	if (left_out)
		add_count(line(report, "Processes"),
			  "# more exited with status 0; --fields processes lists all", left_out);
}

static void report_dropped(void *context, const char *sentence)
{
	text_add(line(context, "Dropped"), sentence);
}

static void report_binaries(struct report *report, const struct bt_recording *recording,
			    enum bt_binary_state state)
{
	struct bt_binary_status binary;

	for (size_t i = 0; bt_recording_binary(recording, i, &binary); i++) {
		if (binary.state != state)
			continue;
		text_add_printable(line(report, state == BT_BINARY_FOUND ? "Binaries" : "Missing"),
				   binary.path ? binary.path : binary.recorded_path);
		if (binary.problem) {
			text_add(report->out, ": ");
			text_add_printable(report->out, binary.problem);
		}
	}
}

void info_report(struct job *job, const struct bt_totals *totals)
{
	struct report report = { &job->output.text, NULL, job->summary, totals };

	text_add_printable(line(&report, "Recording"), job->summary->path);
	if (job->summary->container == BT_CONTAINER_PIPE)
		text_add(report.out, " (pipe form)");
	report_source(&report);
	report_events(&report);
	if (job_selects(job))
		text_add(line(&report, "Selection"),
			 "the figures below cover only what the options select");
	if (job->summary->source != BT_SOURCE_NONE)
		report_history(&report);
	report_processes(&report, job->recording);
	if (!info_list_dropped(job->summary, totals, report_dropped, &report))
		report.out->failed = true;
	report_binaries(&report, job->recording, BT_BINARY_FOUND);
	report_binaries(&report, job->recording, BT_BINARY_MISSING);
	if (symfs_advice(job->recording))
		text_add(line(&report, "Missing"), symfs_advice(job->recording));
	text_add(report.out, "\n");
}
