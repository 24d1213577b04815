/* Writes folded stacks for flame graphs. A line is "comm;outer;inner WEIGHT". */
#include "plugin/export/stacks.h"
#include "plugin/export/writers.h"
#include "plugin/rankings/scratch_text.h"

enum {
	DEFAULT_DEPTH = 1000 /* the text grows with the square of a recursion's depth */
};

void text_add_folded_name(struct text *out, const char *name)
{
	const size_t start = out->bytes.count;

	text_add_printable(out, name);
	for (size_t i = start; i < out->bytes.count; i++)
		if (out->bytes.items[i] == ';')
			out->bytes.items[i] = ':';
}

/* The names of the last stack, most of which the next stack shares. */
struct last_line {
	struct text text;
	VEC(struct line_level {
		uint32_t node;
		size_t end; /* of its name in `text` */
	}) levels;
	VEC(uint32_t) missing; /* nodes that are yet to be added, the innermost first */
};

/* Returns false on allocation failure. */
static bool move_line(struct last_line *line, const struct stack_node *nodes, uint32_t node)
{
	/* A parent has a lower number than its child. */
	for (;; node = nodes[node].parent) {
		while (line->levels.count && vec_last(&line->levels)->node > node)
			line->levels.count--;
		if (!node || (line->levels.count && vec_last(&line->levels)->node == node))
			break;
		if (!vec_push(&line->missing, node))
			return false;
	}
	line->text.bytes.count = node ? vec_last(&line->levels)->end : 0;
	while (line->missing.count) {
		node = line->missing.items[--line->missing.count];
		text_add(&line->text, line->levels.count ? ";" : "");
		text_add_folded_name(&line->text, nodes[node].name);
		if (!vec_push(&line->levels, (struct line_level){ node, line->text.bytes.count }))
			return false;
	}
	return !line->text.failed;
}

static void write_lines(struct stacks *stacks)
{
	struct job *job = stacks->exporter->job;
	struct text *out = stacks->exporter->out;
	struct last_line line = { 0 };

	for (uint32_t i = 1; i < stacks->nodes.count && job_goes_on(job); i++) {
		if (!stacks->nodes.items[i].weight)
			continue;
		if (!move_line(&line, stacks->nodes.items, i)) {
			out->failed = true;
			break;
		}
		text_add_bytes(out, line.text.bytes.items, line.text.bytes.count);
		text_add(out, " ");
		text_add_decimal(out, stacks->nodes.items[i].weight);
		text_add(out, "\n");
		output_pace(&job->output);
	}
	text_free(&line.text);
	vec_free(&line.levels);
	vec_free(&line.missing);
}

static void tell_meaning(const struct stacks *stacks, const struct job *job)
{
	SCRATCH_TEXT(total, stacks->exporter->out);

	text_add_grouped(&total, stacks->total);
	if (has_call_stacks(job->summary))
		host_tell(job->host, "the weights are %s samples.", text_string(&total));
	else if (job->summary->source == BT_SOURCE_LBR)
		host_tell(
			job->host,
			"the weights are %s %s in the sampled runs. A stack has only the callers that its sample shows; perf record --call-graph lbr gets all.",
			text_string(&total), weight_unit(stacks->weight));
	else
		host_tell(job->host, "the weights are %s %s%s.", text_string(&total),
			  weight_unit(stacks->weight),
			  job->summary->has_cycles && !stacks->weight ? "; see also --weight cycles"
								      : "");
}

bool write_folded(struct exporter *exporter)
{
	const struct job *job = exporter->job;
	const struct request *request = job->request;
	struct stacks stacks = { exporter, request->weight,
				 request->depth ? request->depth : DEFAULT_DEPTH,
				 .spill = write_lines };
	const bool ok = ((has_call_stacks(job->summary) && !request->weight) ||
			 export_needs_weight(exporter, request->weight)) &&
			stacks_count(&stacks) && (stacks.total || export_fail_empty(exporter));

	if (ok)
		write_lines(&stacks);
	if (ok && export_flush(exporter))
		tell_meaning(&stacks, job);
	stacks_free(&stacks);
	return ok;
}
