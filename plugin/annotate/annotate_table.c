/* Prints annotate's table, with source lines between the instructions, colour and a legend. */
#include "plugin/annotate/rows.h"

#include "plugin/rankings/column_fit.h"
#include "plugin/rankings/copy_text.h"

#include <support/util.h>

#include <inttypes.h>

enum {
	LEAST_SOURCE_WIDTH = 24,
	DETAIL_INDENT = 2,
};

static const double warm_percent = 0.5;
static const char hot[] = "\033[31m", warm[] = "\033[32m", source[] = "\033[36m",
		  plain[] = "\033[0m";

struct page {
	struct annotated_function *annotated;
	struct ranking *ranking;
	struct text *out;
	bool colours;
	size_t width;
	size_t widths[MAX_COLUMNS];
	size_t indent;     /* the column where the code starts */
	size_t line_width; /* of "file:line" */
	struct text cell;
};

static const char *cell_text(struct page *page, size_t row, enum field field)
{
	const struct value value = ranking_cell(page->ranking, row, field);

	text_clear(&page->cell);
	if (!is_blank(&value, field))
		text_add_cell(&page->cell, &value);
	return text_string(&page->cell);
}

static size_t widest(struct page *page, enum field field, const char *title)
{
	size_t width = strlen(title);

	vec_each(row, &page->ranking->shown) {
		const size_t own = strlen(cell_text(page, *row, field));

		width = MAX(width, own);
	}
	return width;
}

static void measure(struct page *page)
{
	const struct column_choice *chosen = &page->ranking->chosen;

	for (size_t i = 0; i < chosen->count; i++) {
		page->widths[i] = widest(page, chosen->ids[i], fields[chosen->ids[i]].title);
		page->indent += page->widths[i] + COLUMN_GAP;
	}
	narrow_column(page->ranking, FIELD_SOURCE, BRIEF_NAME_WIDTH, 0, page->ranking->shown.count);
	page->line_width = widest(page, FIELD_SOURCE, "Source");
	page->line_width += page->annotated->has_details ? DETAIL_INDENT : 0;
}

static void end_line(struct page *page, const char *colour)
{
	while (page->out->bytes.count && *vec_last(&page->out->bytes) == ' ')
		page->out->bytes.count--;
	text_add(page->out, colour && page->colours ? plain : "");
	text_add(page->out, "\n");
	output_pace(&page->ranking->job->output);
}

static void begin_line(const struct page *page, const char *colour)
{
	text_add(page->out, colour && page->colours ? colour : "");
}

static void add_title(struct page *page)
{
	const struct annotated_function *annotated = page->annotated;
	const struct bt_place *entry = &annotated->function.entry;
	struct bt_cost cost = annotated->cost;
	struct value cycles, ipc;
	SCRATCH_TEXT(name, page->out);

	/* LBR measures whole runs, so the sum of their shares is exact and not an estimate. */
	if (page->ranking->job->summary->source == BT_SOURCE_LBR && !annotated->copies)
		cost.estimated = 0;
	cycles = cost_value(&cost, FIELD_CYCLES);
	ipc = cost_value(&cost, FIELD_IPC);

	text_add_copied_name(&name, annotated->copies, &annotated->function);
	text_clear(&page->cell);
	text_add_short_name(&page->cell, text_string(&name), page->width / 2);
	text_add_printable(page->out, text_string(&page->cell));
	text_add(page->out, " in ");
	text_add_printable(page->out, base_name(entry->binary));
	if (annotated->copies) {
		size_t count;

		bt_copies_list(annotated->copies, &count);
		text_printf(page->out, ", %zu %s", count, count == 1 ? "inlined copy" : "copies");
	}
	if (annotated->insns) {
		text_add(page->out, ": ");
		text_add_grouped(page->out, annotated->insns);
		text_add(page->out, " instructions");
	}
	if (ipc.type == VALUE_REAL) {
		text_add(page->out, ", ");
		text_add_cell(page->out, &cycles);
		text_add(page->out, " cycles, IPC ");
		text_add_cell(page->out, &ipc);
	}
	text_add(page->out, "\n\n");
	for (size_t i = 0; i < page->ranking->chosen.count; i++)
		text_printf(page->out, "%*s  ", (int)page->widths[i],
			    fields[page->ranking->chosen.ids[i]].title);
	text_add(page->out, annotated->by_line ? "Source\n" : "  Instruction\n");
}

static void add_source(struct page *page, size_t row, size_t column)
{
	const size_t used = column + page->line_width + COLUMN_GAP;
	const size_t room =
		used + LEAST_SOURCE_WIDTH < page->width ? page->width - used : LEAST_SOURCE_WIDTH;
	const char *function = page->annotated->rows.items[row].library_function;
	const size_t indent = function ? DETAIL_INDENT : 0;
	SCRATCH_TEXT(name, page->out);
	const char *text;

	text_add_spaces(page->out, indent);
	text = cell_text(page, row, FIELD_SOURCE);
	text_printf(page->out, "%-*s  ", (int)(page->line_width - indent),
		    *text ? text : "[no line]");
	if (function) {
		text_add_printable(&name, function);
		text_add_spaces(page->out, indent);
		text_add_short_name(page->out, text_string(&name),
				    MIN(room - indent, PAGE_WIDTH / 2));
		return;
	}
	text = cell_text(page, row, FIELD_TEXT);
	text_add_clipped(page->out, text + strspn(text, " "), room);
}

static void add_copy_heading(struct page *page, const struct bt_copy *copy, bool is_first)
{
	SCRATCH_TEXT(heading, page->out);

	text_add_copy(&heading, copy, page->width / 2);
	text_add(page->out, is_first ? "-- " : "\n-- ");
	text_add_printable(page->out, text_string(&heading));
	text_add(page->out, ": ");
	text_add_grouped(page->out, copy->insns);
	text_add(page->out, " instructions --\n");
}

static void add_row(struct page *page, size_t row)
{
	const struct value share = ranking_cell(page->ranking, row, FIELD_PERCENT);
	const double percent = share.type == VALUE_REAL ? share.real : 0;
	const char *colour = percent >= HOT_PERCENT ? hot : percent >= warm_percent ? warm : NULL;

	begin_line(page, colour);
	for (size_t i = 0; i < page->ranking->chosen.count; i++)
		text_printf(page->out, "%*s  ", (int)page->widths[i],
			    cell_text(page, row, page->ranking->chosen.ids[i]));
	if (page->annotated->by_line) {
		add_source(page, row, page->indent);
	} else {
		text_add(page->out, page->annotated->rows.items[row].sum.is_target ? "> " : "  ");
		text_printf(page->out, "%" PRIx64 "  ",
			    page->annotated->rows.items[row].sum.place.link_address);
		text_add(page->out, cell_text(page, row, FIELD_ASM));
	}
	end_line(page, colour);
}

const char *annotated_meaning(const struct annotated_function *annotated, enum field field)
{
	switch (field) {
	case FIELD_PERCENT:
		return annotated->by_samples
			       ? "share of the samples in this function, as in perf annotate"
			       : "share of the instructions that this function executed";
	case FIELD_COUNT:
		if (!annotated->by_line)
			return "executions";
		return annotated->copies
			       ? "executions of the line's most executed instruction in each copy, added up"
			       : "executions of the line's most executed instruction";
	case FIELD_TAKEN:
		return "share of a conditional branch's executions in which it was taken";
	case FIELD_MISPRED:
		return "share of the times that a branch was taken in which it was mispredicted";
	case FIELD_CYCLES_MEAN:
		return annotated->by_line
			       ? "mean cycles for each Count, without callees"
			       : "mean cycles of the basic block that ends here, without callees";
	case FIELD_IPC:
		return "instructions for each of those cycles";
	case FIELD_WRONG_PATH:
		return "wrong-path branches that followed this one; they are in no other column";
	case FIELD_ABORTED:
		return "executions in a transaction that aborted";
	default:
		return NULL;
	}
}

static void add_legend(const struct page *page)
{
	const struct column_choice *chosen = &page->ranking->chosen;

	text_add(page->out, "\n");
	for (size_t i = 0; i < chosen->count; i++)
		if (annotated_meaning(page->annotated, chosen->ids[i]))
			text_printf(page->out, "%-10s %s\n", fields[chosen->ids[i]].title,
				    annotated_meaning(page->annotated, chosen->ids[i]));
	if (!page->annotated->by_line)
		text_add(page->out, ">          the target of a jump\n");
	if (page->colours)
		text_printf(page->out,
			    "Colours    %sPercent of 5 or more%s, %sof 0.5 or more%s, %ssource%s\n",
			    hot, plain, warm, plain, source, plain);
}

void annotated_print(struct annotated_function *annotated, struct ranking *ranking)
{
	struct job *job = ranking->job;
	struct page page = { annotated, ranking, &job->output.text,
			     .colours = job->host->has_colour, .width = host_width(job->host) };
	struct bt_line shown = { 0 };
	const struct bt_copy *copy = NULL;

	ranking_choose_rows(ranking);
	measure(&page);
	add_title(&page);
	vec_each(row, &ranking->shown) {
		const struct bt_line *line = &annotated->rows.items[*row].line;

		if (!annotated->by_line && annotated_copy(annotated, *row) != copy) {
			add_copy_heading(&page, annotated_copy(annotated, *row), !copy);
			copy = annotated_copy(annotated, *row);
			shown = (struct bt_line){ 0 };
		}
		if (!annotated->by_line && line->file && !same_line(line, &shown)) {
			begin_line(&page, source);
			add_source(&page, *row, 0);
			end_line(&page, source);
			shown = *line;
		}
		add_row(&page, *row);
	}
	add_legend(&page);
	page.out->failed |= page.cell.failed;
	text_free(&page.cell);
}
