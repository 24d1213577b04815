#include "plugin/annotate/rows.h"

#include <btplug/library_code.h>
#include <support/prorate.h>
#include <support/util.h>

#include <sys/stat.h>

static struct annotated_row row_of(const struct annotated_function *annotated,
				   const struct bt_annotated *insn)
{
	const bool decides = insn->kind == BT_KIND_COND;
	struct annotated_row row = {
		.sum = *insn,
		.line = bt_space_line(insn->place.space, insn->place.address),
		.copy = annotated->copies ? bt_copies_at(annotated->copies, &insn->place) : 0,
		.decided = decides ? insn->count : 0,
		.taken = decides ? insn->taken : 0,
	};
	size_t count;

	row.charged = row.line;
	if (annotated->charges_library && row.copy != BT_NO_COPY)
		row.library_function = bt_charge_library_code(
			&insn->place,
			annotated->copies
				? bt_copies_list(annotated->copies, &count)[row.copy].inlined
				: NULL,
			&row.charged);
	return row;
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

/* Adds the share of some instructions of a basic block to the function's total. */
static void add_to_total(struct bt_cost *total, const struct bt_annotated *last, size_t before,
			 size_t insns)
{
	struct bt_cost share = last->block_cost;

	share.cycles = share_of(share.cycles, before, insns, last->block_insns);
	share.insns = share_of(share.insns, before, insns, last->block_insns);
	share.nanoseconds = share_of(share.nanoseconds, before, insns, last->block_insns);
	if (insns < last->block_insns)
		share.estimated = share.timed;
	bt_cost_add(total, &share);
}

static bool share_a_row(const struct annotated_function *annotated, const struct annotated_row *a,
			const struct annotated_row *b)
{
	return a->copy == b->copy && (!annotated->by_line || (same_line(&a->line, &b->line) &&
							      same_line(&a->charged, &b->charged)));
}

static void share_cycles(struct annotated_function *annotated, size_t last)
{
	struct annotated_row *rows = annotated->rows.items;
	const struct bt_annotated *end = &rows[last].sum;
	const size_t start = last + 1 - end->block_insns;

	for (size_t first = start, past; first <= last; first = past) {
		past = first + 1;
		while (past <= last && share_a_row(annotated, &rows[past], &rows[first]))
			past++;
		add_cycles(&rows[past - 1], end, (uint32_t)(past - first));
	}
	for (size_t first = start, past; first <= last; first = past) {
		past = first + 1;
		while (past <= last &&
		       (rows[past].copy == BT_NO_COPY) == (rows[first].copy == BT_NO_COPY))
			past++;
		if (rows[first].copy != BT_NO_COPY)
			add_to_total(&annotated->cost, end, first - start, past - first);
	}
}

/* The function's own file comes first, and code without a line last. */
static int compare_lines(const struct bt_line *a, const struct bt_line *b, const char *own)
{
	int order = COMPARE(!a->file, !b->file);

	if (order || !a->file || !b->file)
		return order;
	order = COMPARE(strcmp(a->file, own) != 0, strcmp(b->file, own) != 0);
	order = order ? order : strcmp(a->file, b->file);
	return order ? order : COMPARE(a->number, b->number);
}

/* Returns 0 for rows that belong in one row of lines. Details follow their line. */
static int compare_rows(const struct annotated_row *a, const struct annotated_row *b,
			const char *own)
{
	int order = compare_lines(&a->charged, &b->charged, own);

	order = order ? order : COMPARE(!b->library_function, !a->library_function);
	return order ? order : compare_lines(&a->line, &b->line, own);
}

static int by_line(const void *left, const void *right, void *own_file)
{
	const struct annotated_row *a = left, *b = right;
	int order = compare_rows(a, b, own_file);

	order = order ? order : COMPARE(a->copy, b->copy);
	return order ? order : bt_place_compare(&a->sum.place, &b->sum.place);
}

/* Within a copy, a line ran as often as its busiest instruction. The copies then add up. */
static void add_to_line(struct annotated_row *line, const struct annotated_row *insn)
{
	const bool is_same_copy = line->copy == insn->copy;

	line->sum.count = is_same_copy ? MAX(line->sum.count, insn->sum.count)
				       : line->sum.count + insn->sum.count;
	line->sum.aborted = is_same_copy ? MAX(line->sum.aborted, insn->sum.aborted)
					 : line->sum.aborted + insn->sum.aborted;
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

static void merge_neighbours(struct annotated_function *annotated, bool across_copies)
{
	struct annotated_row *rows = annotated->rows.items;
	size_t kept = 1;

	for (size_t i = 1; i < annotated->rows.count; i++) {
		if (!compare_rows(&rows[i], &rows[kept - 1], "") &&
		    (across_copies || rows[i].copy == rows[kept - 1].copy))
			add_to_line(&rows[kept - 1], &rows[i]);
		else
			rows[kept++] = rows[i];
	}
	annotated->rows.count = kept;
}

/* Moves library code to the line that it is charged to, and keeps it as a detail if wanted. */
static bool charge_lines(struct annotated_function *annotated)
{
	for (size_t i = 0, count = annotated->rows.count; i < count; i++) {
		const struct annotated_row detail = annotated->rows.items[i];

		if (!detail.library_function)
			continue;
		annotated->has_library_code = true;
		annotated->rows.items[i].line = detail.charged;
		annotated->rows.items[i].library_function = NULL;
		if (annotated->has_details && (detail.sum.count || detail.weight) &&
		    !vec_push(&annotated->rows, detail))
			return false;
	}
	return true;
}

static bool merge_lines(struct annotated_function *annotated)
{
	const struct bt_copy *copy = annotated_copy(annotated, 0);
	const char *own = copy && copy->inlined ? copy->inlined->declared.file
						: annotated->rows.items->charged.file;

	if (!charge_lines(annotated))
		return false;
	qsort_r(annotated->rows.items, annotated->rows.count, sizeof(*annotated->rows.items),
		by_line, (void *)(own ? own : ""));
	merge_neighbours(annotated, false);
	merge_neighbours(annotated, true);
	return true;
}

/* Adds a row for each instruction of a function that belongs to a copy. */
static bool add_container(struct annotated_function *annotated, const struct bt_profile *profile,
			  const struct bt_function *container, struct bt_error *error)
{
	struct bt_annotation *annotation = bt_annotation_new(profile, container, error);
	const size_t first = annotated->rows.count;
	size_t count = 0, kept = first;
	const struct bt_annotated *insns =
		annotation ? bt_annotation_list(annotation, &count) : NULL;
	const bool ok = annotation &&
			(vec_reserve(&annotated->rows, count + 1) || bt_fail_no_memory(error));

	for (size_t i = 0; ok && i < count; i++) {
		annotated->rows.items[annotated->rows.count++] = row_of(annotated, &insns[i]);
		share_cycles(annotated, first + i);
	}
	for (size_t i = first; i < annotated->rows.count; i++)
		if (annotated->rows.items[i].copy != BT_NO_COPY)
			annotated->rows.items[kept++] = annotated->rows.items[i];
	annotated->rows.count = kept;
	bt_annotation_free(annotation);
	return ok;
}

/* Until the rows are sorted, `weight` keeps their order within a copy. */
static int by_copy(const void *left, const void *right)
{
	const struct annotated_row *a = left, *b = right;

	return a->copy != b->copy ? COMPARE(a->copy, b->copy) : COMPARE(a->weight, b->weight);
}

static bool add_copies(struct annotated_function *annotated, const struct bt_profile *profile,
		       struct bt_error *error)
{
	size_t count;
	const struct bt_copy *all = bt_copies_list(annotated->copies, &count);
	struct map seen = { 0 };
	bool ok = true;

	for (const struct bt_copy *copy = all; ok && copy < all + count; copy++)
		ok = map_get(&seen, copy->container.entry.link_address, 0) ||
		     ((map_put(&seen, copy->container.entry.link_address, 0, 1) ||
		       bt_fail_no_memory(error)) &&
		      add_container(annotated, profile, &copy->container, error));
	map_free(&seen);
	for (size_t i = 0; i < annotated->rows.count; i++)
		annotated->rows.items[i].weight = i;
	vec_sort(&annotated->rows, by_copy);
	return ok;
}

bool annotated_read(struct annotated_function *annotated, const struct bt_profile *profile,
		    struct bt_error *error)
{
	if (!(annotated->copies ? add_copies(annotated, profile, error)
				: add_container(annotated, profile, &annotated->function, error)))
		return false;
	vec_each(row, &annotated->rows)
		annotated->by_samples |= row->sum.sample_weight > 0;
	vec_each(row, &annotated->rows) {
		row->weight = annotated->by_samples ? row->sum.sample_weight : row->sum.count;
		annotated->weight += row->weight;
		annotated->insns += row->sum.count;
		annotated->aborted += row->sum.aborted;
		annotated->judged += row->sum.judged;
	}
	return !annotated->by_line || !annotated->rows.count || merge_lines(annotated) ||
	       bt_fail_no_memory(error);
}

const struct bt_copy *annotated_copy(const struct annotated_function *annotated, size_t row)
{
	size_t count;

	return annotated->copies
		       ? &bt_copies_list(annotated->copies, &count)[annotated->rows.items[row].copy]
		       : NULL;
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

	if (!annotated->sources.files.count || !bt_module_at(&annotated->function.entry, &module) ||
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
