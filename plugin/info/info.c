#include "plugin/info/info.h"

#include "plugin/info/views.h"
#include "plugin/view/notices.h"
#include "plugin/view/process_text.h"

#include <support/util.h>

/* clang-format off */
#define FIELDS(X) \
	X(kind, TEXT) X(file, TEXT) X(mode, TEXT) X(recorder, TEXT) X(timings, TEXT) X(cpu, TEXT) \
	X(threads, NUMBER) X(instructions, NUMBER) X(branches, NUMBER) X(cycles, NUMBER) \
	X(paused_cycles, NUMBER) X(pauses, NUMBER) X(signals, NUMBER) X(gaps, NUMBER) \
	X(samples, NUMBER) X(entries, NUMBER) X(padding, NUMBER) X(runs, NUMBER) \
	X(rejected_runs, NUMBER) X(repeated_entries, NUMBER) X(unchecked_runs, NUMBER) \
	X(mispredicted, NUMBER) X(wrong_path, NUMBER) X(trace_bytes, NUMBER) X(segments, NUMBER) \
	X(fast_segments, NUMBER) X(psb_addresses, NUMBER) X(insns_per_psb, NUMBER) \
	X(insns_per_psb_max, NUMBER) X(events, LIST) X(dropped, LIST) X(missing_binaries, LIST) \
	X(warnings, LIST) X(ptwrites, NUMBER) X(cores, LIST) X(processes, LIST)
/* clang-format on */

#define AS_ID(name, type) FIELD_##name,
#define AS_COLUMN(name, type) { #name, #name, COLUMN_##type, 0 },

enum {
	FIELDS(AS_ID)
};

static const struct column columns[] = { FIELDS(AS_COLUMN) };

bool info_knows_instructions(const struct bt_summary *summary, const struct bt_totals *totals)
{
	return summary->source == BT_SOURCE_PT || totals->runs;
}

struct dropped {
	struct text sentence;
	void (*add)(void *context, const char *sentence);
	void *context;
};

static void drop(struct dropped *dropped, uint64_t count, const char *one, const char *many,
		 const char *why)
{
	if (!count)
		return;
	text_clear(&dropped->sentence);
	text_add_grouped(&dropped->sentence, count);
	text_printf(&dropped->sentence, " %s: %s", count == 1 ? one : many, why);
	dropped->add(dropped->context, text_string(&dropped->sentence));
}

bool info_list_dropped(const struct bt_summary *summary, const struct bt_totals *totals,
		       void (*add)(void *context, const char *sentence), void *context)
{
	struct dropped dropped = { .add = add, .context = context };
	uint64_t unused = 0;

	for (enum bt_reason reason = BT_GAP_OVERFLOW; reason < BT_REASON_COUNT; reason++) {
		const uint64_t count = totals->reasons[reason];

		if (reason < BT_REJECT_REPEATED)
			drop(&dropped, count, "gap", "gaps", bt_reason_text(reason));
		else if (reason < BT_UNCHECKED_NO_CODE)
			drop(&dropped, count, "run rejected", "runs rejected",
			     bt_reason_text(reason));
		else
			drop(&dropped, count, "run not used", "runs not used",
			     bt_reason_text(reason));
	}
	for (size_t i = 0; i < summary->event_count; i++)
		unused += summary->events[i].used ? 0 : summary->events[i].samples;
	drop(&dropped, totals->padding, "entry", "entries", "padding");
	drop(&dropped, totals->not_taken, "entry", "entries", "not taken, and so inside a run");
	drop(&dropped, totals->uncounted_loops, "loop", "loops",
	     "only direct branches, whose rounds leave no trace");
	drop(&dropped, totals->skipped_bytes, "byte of trace", "bytes of trace",
	     "no PSB to start from");
	drop(&dropped, unused, "sample", "samples",
	     summary->source == BT_SOURCE_PT ? "history comes from the trace" : "no branch stack");
	drop(&dropped, summary->lost_samples, "record", "records",
	     "lost by the kernel while recording");
	text_free(&dropped.sentence);
	return !dropped.sentence.failed;
}

static const char *mode_of(const struct bt_summary *summary)
{
	static const char *const stacks[] = { "all-branches", "filtered", "call-stack" };

	if (summary->source != BT_SOURCE_PT)
		return summary->source == BT_SOURCE_LBR ? stacks[summary->stack_mode] : NULL;
	if (summary->container == BT_CONTAINER_RAW)
		return "raw";
	return summary->snapshot ? "snapshot" : summary->per_cpu ? "per-cpu" : "per-thread";
}

static void number_if(struct table *table, unsigned field, bool known, uint64_t number)
{
	if (known)
		table_number(table, field, number);
}

static void set_figures(struct table *table, const struct bt_summary *summary,
			const struct bt_totals *totals)
{
	const bool is_pt = summary->source == BT_SOURCE_PT,
		   is_lbr = summary->source == BT_SOURCE_LBR;
	const bool has_segments = totals->segments > 0;

	table_number(table, FIELD_threads, totals->threads);
	number_if(table, FIELD_instructions, info_knows_instructions(summary, totals),
		  totals->instructions);
	table_number(table, FIELD_branches, totals->branches);
	number_if(table, FIELD_cycles, summary->has_cycles, totals->cycles);
	number_if(table, FIELD_paused_cycles, summary->has_cycles && is_pt, totals->paused_cycles);
	number_if(table, FIELD_pauses, !is_lbr, totals->pauses);
	number_if(table, FIELD_signals, !is_lbr, totals->signals);
	table_number(table, FIELD_gaps, totals->gaps);
	table_number(table, FIELD_samples, is_lbr ? totals->samples : summary->samples);
	table_number(table, FIELD_entries, totals->entries);
	table_number(table, FIELD_padding, totals->padding);
	number_if(table, FIELD_runs, is_lbr, totals->runs);
	table_number(table, FIELD_rejected_runs, totals->rejected_runs);
	table_number(table, FIELD_repeated_entries, totals->reasons[BT_REJECT_REPEATED]);
	table_number(table, FIELD_unchecked_runs,
		     totals->reasons[BT_UNCHECKED_NO_CODE] + totals->reasons[BT_UNCHECKED_KERNEL]);
	number_if(table, FIELD_mispredicted, summary->has_prediction, totals->mispredicted);
	number_if(table, FIELD_wrong_path, summary->has_speculation, totals->wrong_path);
	number_if(table, FIELD_ptwrites, is_pt, totals->ptwrites);
	for (size_t i = 0; i < summary->core_count; i++)
		table_append(table, FIELD_cores, summary->cores[i]);
	number_if(table, FIELD_trace_bytes, is_pt, summary->trace_bytes);
	number_if(table, FIELD_segments, is_pt, totals->segments);
	number_if(table, FIELD_fast_segments, is_pt, totals->fast_segments);
	number_if(table, FIELD_psb_addresses, is_pt, totals->psb_addresses);
	number_if(table, FIELD_insns_per_psb, has_segments,
		  has_segments ? totals->segment_instructions / totals->segments : 0);
	number_if(table, FIELD_insns_per_psb_max, has_segments, totals->max_segment_instructions);
}

static void append_dropped(void *context, const char *sentence)
{
	table_append(context, FIELD_dropped, sentence);
}

static void append_processes(struct job *job, struct table *table)
{
	AUTO_FREE struct text text = { 0 };
	const struct bt_process *process;

	for (size_t i = 0; (process = bt_recording_process(job->recording, i)); i++) {
		text_clear(&text);
		text_add_process(&text, process);
		table_append(table, FIELD_processes, output_string(&job->output, &text));
	}
}

static void write_fields(struct job *job, const struct column_choice *chosen,
			 const struct bt_totals *totals)
{
	static const char *const kinds[] = { "none", "pt", "lbr", "samples" };
	const struct bt_summary *summary = job->summary;
	struct bt_binary_status binary;
	struct table table;

	table_begin(&table, &job->output, job->request->format, columns, chosen, 0);
	table_text(&table, FIELD_kind, kinds[summary->source]);
	table_text(&table, FIELD_file,
		   summary->container == BT_CONTAINER_FEED ? NULL : summary->path);
	table_text(&table, FIELD_mode, mode_of(summary));
	table_text(&table, FIELD_recorder,
		   summary->container == BT_CONTAINER_FEED ? NULL
		   : summary->software                     ? "software"
							   : "hardware");
	table_text(&table, FIELD_timings,
		   summary->synthetic  ? "synthetic"
		   : summary->software ? "order-only"
				       : "measured");
	table_text(&table, FIELD_cpu, summary->software ? NULL : summary->cpu_name);
	set_figures(&table, summary, totals);
	for (size_t i = 0; i < summary->event_count; i++)
		table_append(&table, FIELD_events, summary->events[i].name);
	if (!info_list_dropped(summary, totals, append_dropped, &table))
		job->output.text.failed = true;
	for (size_t i = 0; bt_recording_binary(job->recording, i, &binary); i++)
		if (binary.state == BT_BINARY_MISSING)
			table_append(&table, FIELD_missing_binaries, binary.recorded_path);
	for (size_t i = 0; i < summary->warning_count; i++)
		table_append(&table, FIELD_warnings, summary->warnings[i]);
	append_processes(job, &table);
	table_end_row(&table);
	table_end(&table);
}

enum status view_info(struct job *job)
{
	struct column_choice all = { .count = ARRAY_SIZE(columns) }, chosen;
	struct bt_totals totals;
	enum bt_walk_end end;

	for (size_t i = 0; i < all.count; i++)
		all.ids[i] = (uint8_t)i;
	chosen = all;
	if (!job_choose_columns(job, columns, &all, &chosen))
		return STATUS_USAGE;
	end = job_count(job, &totals);
	if (end != BT_WALK_WHOLE)
		return end == BT_WALK_FAILED ? STATUS_UNUSABLE : STATUS_OK;
	if (job->request->format == FORMAT_TABLE && !job->request->fields)
		info_report(job, &totals);
	else
		write_fields(job, &chosen, &totals);
	output_flush(&job->output);
	if (job->summary->source == BT_SOURCE_NONE)
		tell_no_branches(job->host, job->summary);
	return STATUS_OK;
}
