/* The view `paths FUNC`, which ranks the paths through a function. */
#include "plugin/paths/paths.h"

#include "plugin/paths/cfg_plot.h"
#include "plugin/paths/views.h"
#include "plugin/rankings/copy_text.h"
#include "plugin/view/place_text.h"

#include <support/util.h>

#include <inttypes.h>

enum {
	LEAST_STEP_WIDTH = 60
};

struct value path_value(const struct path_stats *stats, size_t row, enum field field)
{
	switch (field) {
	case FIELD_RANK:
		return count_value(row + 1);
	case FIELD_COUNT:
		return count_value(stats->count);
	case FIELD_PERCENT:
		return percent_value(stats->count, stats->of_all);
	case FIELD_MISPREDICTS:
		return count_value(stats->mispredicted);
	default:
		return cost_value(stats->cost, field);
	}
}

void print_paths(struct ranking *ranking, void (*list)(struct ranking *ranking, size_t row))
{
	struct text *out = &ranking->job->output.text;

	ranking_print(ranking);
	for (size_t i = 0;
	     ranking->has_own_layout && i < ranking->shown.count && job_goes_on(ranking->job);
	     i++) {
		const size_t row = ranking->shown.items[i];
		const struct value count = ranking_cell(ranking, row, FIELD_COUNT);

		text_printf(out, "\nPath %zu, ", row + 1);
		text_add_cell(out, &count);
		text_add(out, count.count == 1 ? " time:\n" : " times:\n");
		list(ranking, row);
	}
}

void tell_too_long(struct job *job, uint64_t complete, uint64_t too_long, const char *what)
{
	const struct value share = percent_value(too_long, complete + too_long);
	SCRATCH_TEXT(text, &job->output.text);

	if (share.type != VALUE_REAL || (!too_long && job->summary->source != BT_SOURCE_LBR))
		return;
	text_add_grouped(&text, complete);
	text_printf(&text, " complete %s; ", what);
	text_add_grouped(&text, too_long);
	text_add(&text, " more (");
	text_add_value(&text, &share, true);
	host_tell(
		job->host, "%s%%) %s.", text_string(&text),
		job->summary->source == BT_SOURCE_LBR
			? "were too long to see in one sample"
			: "began before the history, a gap or a switch of coroutine or goroutine, or by a longjmp or a jump from outside");
}

void text_add_left_out(struct text *text, uint64_t complete, uint64_t left_out,
		       uint64_t least_count)
{
	const struct value share = percent_value(left_out, complete);

	text_add(text, "Paths that ran fewer than ");
	text_add_grouped(text, least_count);
	text_add(text, " times are too many to keep, and are left out: ");
	text_add_grouped(text, left_out);
	text_add(text, " of ");
	text_add_grouped(text, complete);
	text_add(text, " executions (");
	text_add_value(text, &share, true);
	text_add(text, left_out < complete ? "%). The counts of the others are exact." : "%).");
}

void tell_left_out(struct job *job, uint64_t complete, uint64_t left_out, uint64_t least_count)
{
	SCRATCH_TEXT(text, &job->output.text);

	if (!left_out || !job_goes_on(job))
		return;
	text_add_left_out(&text, complete, left_out, least_count);
	host_tell(job->host, "%s", text_string(&text));
}

const path_steps *path_steps_of(struct ranking *ranking, size_t row)
{
	struct path_rows *rows = ranking->data;

	rows->steps.count = 0;
	ranking->scratch.failed |=
		!path_steps_add_path(&rows->steps, rows->found, &rows->found->paths[row],
				     ranking->for_people && !ranking->job->request->inlined);
	text_clear(&ranking->scratch);
	return &rows->steps;
}

static void add_line(const struct ranking *ranking, struct text *text, const struct bt_line *line)
{
	(ranking->for_people ? text_add_line : text_add_line_field)(text, line);
}

/*
 * Returns a path on one line, as in "sort.c:8 9T 12N 13 return". A file is named only where it
 * changes. A table that lacks room keeps only the decisions, as in "9T 12N return", because the
 * full listing follows it.
 */
static struct value summary_value(struct ranking *ranking, size_t row)
{
	static const char *const letters[] = { "", "T", "N", "*" };
	const struct bt_path_ranking *found = ((const struct path_rows *)ranking->data)->found;
	const struct bt_copy *copy = path_copy(found, *found->paths[row].nodes);
	const struct bt_place *entry = copy ? &copy->container.entry : &found->function.entry;
	const path_steps *steps = path_steps_of(ranking, row);
	const size_t room = ranking->room[FIELD_PATH];
	struct bt_line before = ranking->for_people ? bt_space_line(entry->space, entry->address)
						    : (struct bt_line){ 0 };
	SCRATCH_TEXT(text, &ranking->scratch);

	if (ranking->for_people && copy && copy->inlined)
		before = copy->inlined->declared;
	vec_each(step, steps) {
		if (room && !step->decision)
			continue;
		before.number = step->line.number;
		if (!step->line.file)
			text_add_hex(&text, step->first.link_address);
		else if (same_line(&before, &step->line))
			text_add_decimal(&text, step->line.number);
		else
			add_line(ranking, &text, &step->line);
		text_printf(&text, "%s ", letters[step->decision]);
		before = step->line;
	}
	text_add(&text, path_ending(found, &found->paths[row]));
	text_add_clipped(&ranking->scratch, text_string(&text), room ? room : SIZE_MAX);
	return text_value(text_string(&ranking->scratch));
}

static struct value list_value(struct ranking *ranking, size_t row, enum field field)
{
	const path_steps *steps = path_steps_of(ranking, row);
	struct text *text = &ranking->scratch;

	vec_each(step, steps) {
		if (field == FIELD_DECISIONS && step->decision) {
			text_add_hex(text, step->last.link_address);
			text_printf(text, " %s\n", decision_text(step->decision));
		} else if (field == FIELD_LINES && step->line.file &&
			   (step == steps->items || !same_line(&step->line, &step[-1].line))) {
			add_line(ranking, text, &step->line);
			text_add(text, "\n");
		}
	}
	return text_value(text_string(text));
}

static struct value cell(struct ranking *ranking, size_t row, enum field field)
{
	const struct bt_path_ranking *found = ((const struct path_rows *)ranking->data)->found;
	const struct bt_path *path = &found->paths[row];

	switch (field) {
	case FIELD_INSNS:
		return count_value(path->insns);
	case FIELD_INLINED_IN:
		return copy_value(&ranking->scratch, path_copy(found, *path->nodes),
				  ranking->for_people);
	case FIELD_PATH:
		return summary_value(ranking, row);
	case FIELD_LINES:
	case FIELD_DECISIONS:
		return list_value(ranking, row, field);
	case FIELD_BLOCKS:
		text_clear(&ranking->scratch);
		for (size_t i = 0; i < path->node_count; i++)
			text_printf(&ranking->scratch, "0x%" PRIx64 "\n",
				    found->nodes[path->nodes[i]].start);
		return text_value(text_string(&ranking->scratch));
	default:
		return path_value(&(struct path_stats){ path->count, found->complete,
							path->mispredicted, &path->cost },
				  row, field);
	}
}

const struct ranking_shape path_shape = {
	.table_columns =
		(const uint8_t[]){ FIELD_RANK, FIELD_COUNT, FIELD_PERCENT, FIELD_INSNS,
				   FIELD_CYCLES_MEAN, FIELD_NS_MEAN, FIELD_CYCLES_MAX, FIELD_IPC,
				   FIELD_MISPREDICTS, FIELD_INLINED_IN, FIELD_PATH, FIELD_NONE },
	.fields =
		(const uint8_t[]){ FIELD_RANK, FIELD_COUNT, FIELD_PERCENT, FIELD_CYCLES_MEAN,
				   FIELD_PATH, FIELD_INSNS, FIELD_CYCLES_MAX, FIELD_IPC,
				   FIELD_MISPREDICTS, FIELD_ESTIMATED, FIELD_SATURATED, FIELD_LINES,
				   FIELD_DECISIONS, FIELD_BLOCKS, FIELD_NS_MEAN, FIELD_NONE },
	.extra_fields = (const uint8_t[]){ FIELD_CYCLES, FIELD_TIMED, FIELD_NS, FIELD_INLINED_IN,
					   FIELD_NONE },
	.table_rows = PATH_ROWS,
	.is_ordered = true,
	.cell = cell,
};

static void list_path(struct ranking *ranking, size_t row)
{
	struct path_rows *rows = ranking->data;
	const path_steps *steps = path_steps_of(ranking, row);
	struct text *out = &ranking->job->output.text, *line = &ranking->scratch;
	size_t width = 0;

	vec_each(step, steps) {
		text_add_step(line, step);
		width = MAX(width, line->bytes.count);
		text_clear(line);
	}
	vec_each(step, steps) {
		const char *text = source_text(&rows->sources, &step->line);
		SCRATCH_TEXT(printable, out);

		text_clear(line);
		text_add_step(line, step);
		text_add_spaces(line, width - MIN(width, line->bytes.count));
		text_printf(line, "  %-9s  %s", decision_text(step->decision),
			    text ? text + strspn(text, " ") : "");
		while (line->bytes.count && *vec_last(&line->bytes) == ' ')
			line->bytes.count--;
		text_add_printable(&printable, text_string(line));
		text_add(out, "  ");
		text_add_clipped(out, text_string(&printable),
				 MAX(host_width(ranking->job->host), LEAST_STEP_WIDTH) - 2);
		text_add(out, "\n");
	}
	text_printf(out, "  (%s)\n", path_ending(rows->found, &rows->found->paths[row]));
	output_pace(&ranking->job->output);
}

static void print(struct ranking *ranking, const struct bt_path_ranking *found)
{
	struct path_rows rows = { .found = found,
				  .sources = source_files_for(ranking->job->request) };

	ranking->data = &rows;
	ranking->row_count = found->path_count;
	print_paths(ranking, list_path);
	ranking->data = NULL;
	ranking->scratch.failed |= rows.sources.failed;
	source_files_free(&rows.sources);
	vec_free(&rows.steps);
}

static void tell_notes(struct job *job, const struct bt_path_ranking *found)
{
	if (!found->ran || why_no_runs(job)) {
		tell_never_ran(job, job->request->argument);
		return;
	}
	if (!found->complete)
		host_tell(job->host, "%s ran, but no path through it was seen from start to end.",
			  job->request->argument);
	tell_left_out(job, found->complete, found->left_out, found->least_count);
	tell_too_long(job, found->complete, found->too_long, "paths");
	if (found->unfinished && job->summary->source != BT_SOURCE_LBR)
		host_tell(
			job->host,
			"paths that an exit, a longjmp, an exception, a gap, or a switch of coroutine or goroutine cut short: %" PRIu64
			".",
			found->unfinished);
}

static enum status rank_paths(struct job *job, struct ranking *ranking, struct results *results)
{
	const struct bt_walk walk = job_walk_options(job);
	struct bt_error error;
	const struct bt_paths *paths = results_paths(results, &walk, &error);
	const struct bt_path_ranking *found = paths ? bt_paths_ranking(paths) : NULL;
	bool ok = found;

	if (ok && job->request->format < FORMAT_DOT)
		print(ranking, found);
	else if (ok && found->ran && !why_no_runs(job))
		ok = plot_paths(job, found, &error);
	output_flush(&job->output);
	if (ok && job_goes_on(job)) {
		tell_notes(job, found);
		tell_gaps(job, found->gaps);
	}
	ranking_end(ranking, ok);
	return ok ? STATUS_OK : status_after_failure(job, &error);
}

static enum status find_and_rank(struct job *job, struct ranking *ranking)
{
	const struct bt_walk walk = job_walk_options(job);
	struct bt_error error;
	struct results own = { 0 }, *results = results_of(job->host, &own);
	const struct bt_profile *profile = results_profile(
		results, job->recording, &walk, BT_WITHOUT_DURATIONS | BT_WITHOUT_MEDIANS, &error);
	const struct bt_copies *copies =
		profile ? results_copies(results, job->host, job->request->argument, &error) : NULL;
	const enum status status = copies    ? rank_paths(job, ranking, results)
				   : profile ? tell_not_found(job, &error)
					     : status_after_failure(job, &error);

	results_free(&own);
	return status;
}

static const char *misuse(const struct request *request)
{
	if (!request->argument && !request->to)
		return "paths needs either a function or --to LOCATION";
	if (request->argument && request->to)
		return "paths needs either a function or --to LOCATION, not both; further recordings go directly after -i FILE";
	if (request->depth && !request->to)
		return "--depth goes with --to";
	if (request->inlined && request->to)
		return "--inline goes with a function, not with --to";
	if (request->format >= FORMAT_DOT && (request->to || request->fields || request->sort))
		return "a plot is of one function, and takes no --to, --fields or --sort";
	if (request->output && request->format < FORMAT_DOT)
		return "-o goes with --format dot or svg";
	return NULL;
}

enum status view_paths(struct job *job)
{
	struct ranking ranking;

	if (misuse(job->request)) {
		host_tell(job->host, "%s; see %spaths --help", misuse(job->request),
			  job->host->prefix);
		return STATUS_USAGE;
	}
	if (job->request->to)
		return view_paths_to(job);
	if (!ranking_begin(&ranking, job, &path_shape))
		return STATUS_USAGE;
	return find_and_rank(job, &ranking);
}
