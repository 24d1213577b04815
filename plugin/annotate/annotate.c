/* The annotate view: a function's instructions or source lines, with their counts and costs. */
#include "plugin/annotate/rows.h"
#include "plugin/annotate/views.h"
#include "plugin/rankings/copy_text.h"
#include "plugin/view/function_copies.h"
#include "plugin/view/notices.h"

/*
 * Returns an instruction's text. A branch target is shown as a link-time address, like the
 * instruction's own, and is named if it is in another function.
 */
static struct value asm_value(struct ranking *ranking, struct annotated_function *annotated,
			      const struct bt_annotated *insn)
{
	const char *own = bt_space_locate(insn->place.space, insn->place.address).symbol;
	const char *text = bt_disassemble(annotated->disassembler, insn->place.space,
					  insn->place.address, annotated->function.is_32bit);
	const char *operand = text && insn->target ? strrchr(text, ' ') : NULL;
	const struct bt_place target = bt_place_beside(insn->place, insn->target);
	const char *symbol = operand ? bt_space_locate(target.space, target.address).symbol : NULL;
	SCRATCH_TEXT(name, &ranking->job->output.text);

	if (!operand)
		return text_value(text ? text : "(bad)");
	text_clear(&ranking->scratch);
	text_add_bytes(&ranking->scratch, text, (size_t)(operand + 1 - text));
	text_add_hex(&ranking->scratch, insn->target);
	if (symbol && (symbol != (annotated->copies ? own : annotated->function.name) ||
		       insn->kind == BT_KIND_CALL)) {
		symbol_value(&name, &target, ranking->for_people);
		text_add(&ranking->scratch, " <");
		text_add_short_name(&ranking->scratch, text_string(&name),
				    ranking->for_people ? BRIEF_NAME_WIDTH : SIZE_MAX);
		text_add(&ranking->scratch, ">");
	}
	return text_value(text_string(&ranking->scratch));
}

static struct value timing_value(const struct annotated_row *row, enum field field)
{
	if (field == FIELD_CYCLES_MEAN)
		return cycles_value(&row->cost,
				    ratio_value(row->cycles, (double)row->sum.count, 1));
	return ipc_value(&row->cost, row->timed_insns, row->cycles);
}

static struct value cell(struct ranking *ranking, size_t index, enum field field)
{
	struct annotated_function *annotated =
		((const struct profile_view *)ranking->data)->context;
	const struct annotated_row *row = &annotated->rows.items[index];
	const struct bt_annotated *sum = &row->sum;

	switch (field) {
	case FIELD_PERCENT:
		return percent_value(row->weight, annotated->weight);
	case FIELD_COUNT:
		return count_if(!why_no_runs(ranking->job), sum->count);
	case FIELD_ABORTED:
		return count_value(sum->aborted);
	case FIELD_TAKEN:
		return percent_value(row->taken, row->decided);
	case FIELD_MISPRED:
		return percent_value(sum->mispredicted, sum->judged);
	case FIELD_WRONG_PATH:
		return count_value(sum->led_astray);
	case FIELD_CYCLES_MEAN:
	case FIELD_IPC:
		return timing_value(row, field);
	case FIELD_NS:
		return cost_value(&row->cost, field);
	case FIELD_ESTIMATED:
		return count_value(row->cost.estimated > 0);
	case FIELD_SATURATED:
		return count_value(row->cost.saturated > 0);
	case FIELD_IP:
		return address_value(sum->place.link_address);
	case FIELD_IS_TARGET:
		return count_value(sum->is_target);
	case FIELD_ASM:
		return asm_value(ranking, annotated, sum);
	case FIELD_TEXT:
		return text_value(source_text(&annotated->sources, &row->line));
	case FIELD_SOURCE:
		return line_value(&ranking->scratch, &row->line, ranking->for_people);
	case FIELD_INLINED_IN:
		return copy_value(&ranking->scratch, annotated_copy(annotated, index),
				  ranking->for_people);
	default:
		return place_value(&ranking->scratch, &sum->place, field, ranking->for_people);
	}
}

#define MEASURES                                                                                   \
	FIELD_PERCENT, FIELD_COUNT, FIELD_TAKEN, FIELD_MISPRED, FIELD_CYCLES_MEAN, FIELD_IPC,      \
		FIELD_WRONG_PATH, FIELD_ABORTED

static const uint8_t measures[] = { MEASURES, FIELD_NONE };

const struct ranking_shape annotated_shapes[] = {
	{
		.table_columns = measures,
		.fields = (const uint8_t[]){ FIELD_IP, MEASURES, FIELD_ESTIMATED, FIELD_SATURATED,
					     FIELD_IS_TARGET, FIELD_ASM, FIELD_SOURCE, FIELD_NS,
					     FIELD_NONE },
		.extra_fields = (const uint8_t[]){ FIELD_TEXT, FIELD_DSO, FIELD_SYM,
						   FIELD_INLINED_IN, FIELD_NONE },
		.table_rows = UINT64_MAX,
		.is_ordered = true,
		.cell = cell,
	},
	{
		.table_columns = measures,
		.fields = (const uint8_t[]){ FIELD_SOURCE, MEASURES, FIELD_ESTIMATED,
					     FIELD_SATURATED, FIELD_TEXT, FIELD_NS, FIELD_NONE },
		.table_rows = UINT64_MAX,
		.is_ordered = true,
		.cell = cell,
	},
};

static void print(struct annotated_function *annotated, struct ranking *ranking)
{
	const struct job *job = ranking->job;
	const struct annotated_row *first = annotated->rows.items;
	const bool ran = annotated->insns || annotated->weight || annotated->judged;
	SCRATCH_TEXT(note, &ranking->job->output.text);

	ranking->row_count = ran ? annotated->rows.count : 0;
	if (!annotated->aborted)
		ranking_omit(ranking, FIELD_ABORTED);
	if (ran && ranking->has_own_layout)
		annotated_print(annotated, ranking);
	else
		ranking_print(ranking);
	output_flush(&ranking->job->output);
	if (!ran)
		tell_never_ran(job, job->request->argument);
	else if (why_no_runs(job))
		host_tell(job->host, "no counts: %s.", why_no_runs(job));
	else if (annotated->by_line && !first->line.file)
		host_tell(job->host, "%s has no line information; %s.", job->request->argument,
			  no_lines_advice(job->recording, annotated->function.entry.binary));
	else if (ranking->for_people && first->line.file &&
		 !source_text(&annotated->sources, &first->line))
		host_tell(job->host,
			  "cannot read the source, %s; --source-path DIR looks elsewhere.",
			  first->line.file);
	if (ran && annotated->has_library_code && !annotated->has_details)
		host_tell(
			job->host,
			"inlined library code is counted for the line that called it; --inline lists it.");
	if (annotated_has_newer_source(annotated, &note))
		host_tell(job->host, "%s", text_string(&note));
}

static bool show(struct profile_view *view, struct bt_error *error)
{
	struct annotated_function *annotated = view->context;
	const struct job *job = view->ranking.job;
	struct bt_copies *copies = copies_in_profile(job->host, job->recording, view->profile,
						     job->request->argument, error);
	const struct bt_copy *first;
	size_t count;
	bool ok;

	view->lacks_function = !copies;
	if (!copies)
		return false;
	first = bt_copies_list(copies, &count);
	annotated->function = first->container;
	annotated->copies = count > 1 || first->inlined ? copies : NULL;
	ok = (annotated->disassembler = bt_disassembler_new(job->request->syntax, error)) &&
	     annotated_read(annotated, view->profile, error);
	if (ok)
		print(annotated, &view->ranking);
	bt_copies_free(copies);
	return ok;
}

enum status view_annotate(struct job *job)
{
	const struct request *request = job->request;
	const bool by_line = request->mode == HISTORY_LINES;
	struct annotated_function annotated = {
		.by_line = by_line,
		.charges_library = by_line && request->format == FORMAT_TABLE,
		.has_details = request->inlined,
		.sources = source_files_for(request),
	};
	enum status status;

	if (request->inlined && (!annotated.charges_library || request->fields)) {
		host_tell(
			job->host,
			"--inline opens up a table of --lines, without --fields; in other output, inlined code always has its own lines");
		return STATUS_USAGE;
	}
	status = show_profile(job, &annotated_shapes[by_line], show, &annotated);
	job->output.text.failed |= annotated.sources.failed;
	annotated_free(&annotated);
	return status;
}
