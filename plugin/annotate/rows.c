#include "plugin/annotate/rows.h"

#include <support/util.h>

#include <sys/stat.h>

static struct annotated_row row_of(const struct annotated_function *annotated,
				   const struct bt_annotated *insn)
{
	const bool decides = insn->kind == BT_KIND_COND;

	return (struct annotated_row){
		.sum = *insn,
		.line = bt_space_line(insn->place.space, insn->place.address),
		.weight = annotated->by_samples ? insn->sample_weight : insn->count,
		.decided = decides ? insn->count : 0,
		.taken = decides ? insn->taken : 0,
	};
}

/*
 * Gives a row the share of `insns` instructions in the cost of the basic block that ends at `last`.
 */
static void add_cycles(struct annotated_row *row, const struct bt_annotated *last, uint32_t insns)
{
	const struct bt_cost *cost = &last->block_cost;
	const double executed = (double)insns * (double)last->count;

	row->cost.clocked += cost->clocked;
	row->cost.nanoseconds += (uint64_t)((double)cost->nanoseconds * insns / last->block_insns);
	if (!cost->insns)
		return;
	row->cost.timed += cost->timed;
	row->cost.saturated += cost->saturated;
	row->cost.estimated += cost->estimated || insns < last->block_insns;
	row->cycles += executed * (double)cost->cycles / (double)cost->insns;
	row->timed_insns += executed;
}

static void share_cycles(struct annotated_function *annotated, size_t last)
{
	struct annotated_row *rows = annotated->rows.items;
	const struct bt_annotated *end = &rows[last].sum;

	for (size_t first = last + 1 - end->block_insns, past; first <= last; first = past) {
		past = first + 1;
		while (past <= last &&
		       (!annotated->by_line || same_line(&rows[past].line, &rows[first].line)))
			past++;
		add_cycles(&rows[past - 1], end, (uint32_t)(past - first));
	}
}

/* The function's own file comes first, and code without a line last. */
static int by_line(const void *left, const void *right, void *own_file)
{
	const struct annotated_row *a = left, *b = right;
	const char *const own = own_file ? own_file : "";
	int order = COMPARE(!a->line.file, !b->line.file);

	if (!order && a->line.file && b->line.file) {
		order = COMPARE(strcmp(a->line.file, own) != 0, strcmp(b->line.file, own) != 0);
		order = order ? order : strcmp(a->line.file, b->line.file);
		order = order ? order : COMPARE(a->line.number, b->line.number);
	}
	return order ? order : bt_place_compare(&a->sum.place, &b->sum.place);
}

static void add_to_line(struct annotated_row *line, const struct annotated_row *insn)
{
	line->sum.count = MAX(line->sum.count, insn->sum.count);
	line->sum.aborted = MAX(line->sum.aborted, insn->sum.aborted);
	line->sum.judged += insn->sum.judged;
	line->sum.mispredicted += insn->sum.mispredicted;
	line->sum.led_astray += insn->sum.led_astray;
	line->weight += insn->weight;
	line->decided += insn->decided;
	line->taken += insn->taken;
	bt_cost_add(&line->cost, &insn->cost);
	line->cycles += insn->cycles;
	line->timed_insns += insn->timed_insns;
}

static void merge_lines(struct annotated_function *annotated)
{
	struct annotated_row *rows = annotated->rows.items;
	size_t kept = 1;

	qsort_r(rows, annotated->rows.count, sizeof(*rows), by_line, (void *)rows->line.file);
	for (size_t i = 1; i < annotated->rows.count; i++) {
		if (same_line(&rows[i].line, &rows[kept - 1].line))
			add_to_line(&rows[kept - 1], &rows[i]);
		else
			rows[kept++] = rows[i];
	}
	annotated->rows.count = kept;
}

bool annotated_read(struct annotated_function *annotated, const struct bt_annotated *insns,
		    size_t count)
{
	for (size_t i = 0; i < count; i++)
		annotated->by_samples |= insns[i].sample_weight > 0;
	for (size_t i = 0; i < count; i++) {
		if (!vec_push(&annotated->rows, row_of(annotated, &insns[i])))
			return false;
		annotated->weight += vec_last(&annotated->rows)->weight;
		annotated->insns += insns[i].count;
		annotated->aborted += insns[i].aborted;
		annotated->judged += insns[i].judged;
		bt_cost_add(&annotated->cost, &insns[i].block_cost);
		share_cycles(annotated, i);
	}
	if (annotated->by_line && count)
		merge_lines(annotated);
	return true;
}

static bool is_newer(const struct source_files *sources, const struct bt_line *line,
		     const struct stat *binary, struct text *note)
{
	SCRATCH_TEXT(path, note);
	struct stat source;

	source_files_locate(sources, line, &path);
	return !stat(text_string(&path), &source) && source.st_mtime > binary->st_mtime;
}

bool annotated_has_newer_source(const struct annotated_function *annotated, struct text *note)
{
	const char *last = NULL;
	struct bt_module module;
	struct stat binary;

	if (!annotated->sources.files.count || !module_at(&annotated->function.entry, &module) ||
	    stat(module.path, &binary))
		return false;
	vec_each(row, &annotated->rows) {
		if (!row->line.file || row->line.file == last)
			continue;
		last = row->line.file;
		if (is_newer(&annotated->sources, &row->line, &binary, note)) {
			text_printf(
				note,
				"%s is newer than the binary, so its lines may not be those that ran.",
				last);
			return true;
		}
	}
	return false;
}

void annotated_free(struct annotated_function *annotated)
{
	bt_disassembler_free(annotated->disassembler);
	source_files_free(&annotated->sources);
	vec_free(&annotated->rows);
}
