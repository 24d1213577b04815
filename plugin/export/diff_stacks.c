/*
 * Builds the merged call tree, and writes it as folded stacks with two weights. A line is
 * "outer;inner OLD NEW", from which flamegraph.pl draws a differential flame graph.
 */
#include "plugin/export/diff_stacks.h"

#include "plugin/export/writers.h"

enum {
	DEFAULT_DEPTH = 1000 /* the text grows with the square of a recursion's depth */
};

static bool compare(struct diff_stacks *stacks)
{
	struct exporter *exporter = stacks->exporter;

	if (comparison_open(&stacks->comparison, exporter->job) &&
	    comparison_profile(&stacks->comparison) &&
	    basis_read(&stacks->basis, &stacks->comparison))
		return (stacks->merged = bt_diff_stacks_new(stacks->comparison.diff,
							    exporter->job->request->inlined,
							    &exporter->error));
	/* The cause has been reported already. */
	return bt_fail(&exporter->error, "the export was not finished");
}

bool export_diff(struct exporter *exporter, bool (*write)(struct diff_stacks *stacks))
{
	struct diff_stacks stacks = { .exporter = exporter };
	const bool ok = compare(&stacks) && write(&stacks);

	exporter->out->failed |= stacks.scratch.failed;
	if (ok)
		export_flush(exporter);
	text_free(&stacks.scratch);
	bt_diff_stacks_free(stacks.merged);
	comparison_close(&stacks.comparison, ok ? STATUS_OK : STATUS_UNUSABLE);
	return ok;
}

/* The end of a line: the innermost function, and the weights. */
struct stack_line {
	const struct bt_diff_row *function;
	uint64_t weights[BT_SIDE_COUNT];
};

struct line_writer {
	struct diff_stacks *stacks;
	uint32_t max_depth;
	struct text callers;        /* each name is followed by a semicolon */
	VEC(size_t) ends;           /* of each name in `callers` */
	VEC(struct stack_line) cut; /* the sums of the stacks that --depth cuts to those callers */
	struct map cut_numbers;     /* from the hash of a name to an index of `cut` plus 1 */
};

static void write_line(struct line_writer *writer, const struct stack_line *stack)
{
	struct exporter *exporter = writer->stacks->exporter;
	struct text *out = exporter->out;

	if (!stack->weights[BT_OLD] && !stack->weights[BT_NEW])
		return;
	text_add_bytes(out, writer->callers.bytes.items, writer->callers.bytes.count);
	text_add_folded_name(out, row_name(&writer->stacks->scratch, stack->function));
	text_add(out, " ");
	text_add_decimal(out, stack->weights[BT_OLD]);
	text_add(out, " ");
	text_add_decimal(out, stack->weights[BT_NEW]);
	text_add(out, "\n");
	output_pace(&exporter->job->output);
}

static void write_cut_stacks(struct line_writer *writer)
{
	vec_each(stack, &writer->cut)
		write_line(writer, stack);
	writer->cut.count = 0;
	map_free(&writer->cut_numbers);
}

/* Returns false on allocation failure. */
static bool add_cut_stack(struct line_writer *writer, const struct stack_line *stack)
{
	const uint64_t name = hash_text(row_name(&writer->stacks->scratch, stack->function));
	uint64_t number = map_get(&writer->cut_numbers, name, 0);

	if (!vec_reserve(&writer->cut, 1))
		return false;
	if (!number) {
		writer->cut.items[writer->cut.count] =
			(struct stack_line){ .function = stack->function };
		number = ++writer->cut.count;
	}
	for (enum bt_side side = 0; side < BT_SIDE_COUNT; side++)
		writer->cut.items[number - 1].weights[side] += stack->weights[side];
	return map_put(&writer->cut_numbers, name, 0, number);
}

/* Returns false on allocation failure. */
static bool add_stack(struct line_writer *writer, const struct bt_diff_stack *stack)
{
	struct diff_stacks *stacks = writer->stacks;
	const struct stack_line line = { stack->function,
					 { diff_weight(stacks, stack->own, BT_OLD),
					   diff_weight(stacks, stack->own, BT_NEW) } };

	if (stack->depth >= writer->max_depth)
		return add_cut_stack(writer, &line);
	write_cut_stacks(writer);
	writer->ends.count = stack->depth;
	writer->callers.bytes.count = stack->depth ? *vec_last(&writer->ends) : 0;
	write_line(writer, &line);
	text_add_folded_name(&writer->callers, row_name(&stacks->scratch, stack->function));
	text_add(&writer->callers, ";");
	return !writer->callers.failed && vec_push(&writer->ends, writer->callers.bytes.count);
}

static bool write_lines(struct diff_stacks *stacks)
{
	struct job *job = stacks->exporter->job;
	const uint32_t depth = job->request->depth;
	struct line_writer writer = { stacks, .max_depth = depth ? depth : DEFAULT_DEPTH };
	struct bt_diff_stack stack;
	bool ok = true;

	while (ok && job_goes_on(job) && bt_diff_stacks_next(stacks->merged, &stack))
		ok = add_stack(&writer, &stack);
	if (ok && job_goes_on(job))
		write_cut_stacks(&writer);
	text_free(&writer.callers);
	vec_free(&writer.ends);
	vec_free(&writer.cut);
	map_free(&writer.cut_numbers);
	return check_allocation(stacks->exporter, ok);
}

static bool write_folded_lines(struct diff_stacks *stacks)
{
	struct exporter *exporter = stacks->exporter;
	const enum weight weight = exporter->job->request->weight;

	if (weight == WEIGHT_NS)
		return bt_fail(&exporter->error, "--diff weighs by insns or cycles, not by ns");
	if (weight == WEIGHT_CYCLES && !stacks->basis.has_cycles)
		return bt_fail(&exporter->error, "--weight cycles needs cycles in both recordings");
	stacks->basis.measure = weight == WEIGHT_CYCLES ? MEASURE_CYCLES : MEASURE_INSNS;
	if (!write_lines(stacks))
		return false;
	if (export_flush(exporter))
		host_tell(exporter->job->host, "the two weights are the old and the new %s%s.",
			  diff_unit(stacks),
			  stacks->basis.is_sampled ? " in the samples, scaled to the same total"
						   : "");
	return true;
}

bool write_folded_diff(struct exporter *exporter)
{
	return export_diff(exporter, write_folded_lines);
}
