#include "plugin/paths/cfg_plot.h"

#include "plugin/paths/graphviz.h"
#include "plugin/paths/path_text.h"
#include "plugin/rankings/copy_text.h"
#include "plugin/view/output_file.h"
#include "plugin/view/source_text.h"

#include <support/util.h>

#include <inttypes.h>

enum {
	MAX_LABEL_LINES = 6,
	MAX_LABEL_WIDTH = 56,
};

static const char bold[] = ", style=bold, penwidth=3, color=\"#c0392b\"";

struct plot {
	const struct bt_path_ranking *found;
	bool is_sampled;
	bool charges_library;
	struct text dot;
	struct text line; /* one line of a label, before it is escaped */
	path_steps steps;
	struct source_files sources;
	bool *is_shown; /* for each node */
	size_t ran;     /* the number of nodes that ran */
	size_t shown;
};

struct ranked_node {
	uint64_t count;
	uint32_t index;
};

static int by_count(const void *left, const void *right)
{
	const struct ranked_node *a = left, *b = right;

	return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->index, b->index);
}

static bool choose_nodes(struct plot *plot, struct plot_limits limits)
{
	const struct bt_path_ranking *found = plot->found;
	VEC(struct ranked_node) ranked = { 0 };
	bool ok = (plot->is_shown = calloc(found->node_count + 1, sizeof(bool)));

	for (uint32_t i = 0; ok && i < found->node_count; i++)
		ok = !found->nodes[i].count ||
		     vec_push(&ranked, (struct ranked_node){ found->nodes[i].count, i });
	vec_sort(&ranked, by_count);
	plot->ran = ranked.count;
	vec_each(node, &ranked) {
		if (plot->shown == limits.blocks ||
		    100 * (double)node->count < limits.min_percent * (double)ranked.items->count)
			break;
		plot->is_shown[node->index] = true;
		plot->shown++;
	}
	vec_free(&ranked);
	return ok;
}

/* Graphviz expands backslashes and entities in a label, so both are escaped. */
static void end_label_line(struct plot *plot, size_t width)
{
	AUTO_FREE struct text printable = { 0 }, clipped = { 0 };

	text_add_printable(&printable, text_string(&plot->line));
	text_add_clipped(&clipped, text_string(&printable), width);
	vec_each(byte, &clipped.bytes) {
		text_add(&plot->dot, *byte == '"' || *byte == '\\' ? "\\" : "");
		text_add_bytes(&plot->dot, byte, 1);
		text_add(&plot->dot, *byte == '&' ? "amp;" : "");
	}
	text_add(&plot->dot, "\\l");
	plot->dot.failed |= plot->line.failed || printable.failed || clipped.failed;
	text_clear(&plot->line);
}

/*
 * Finds the node that follows `node` on the hottest path. Returns false if `node` is not on that
 * path.
 */
static bool hottest_next(const struct bt_path_ranking *found, uint32_t node, uint32_t *next)
{
	const struct bt_path *path = found->paths;

	for (size_t i = 0; found->path_count && i < path->node_count; i++) {
		if (path->nodes[i] == node) {
			*next = i + 1 < path->node_count ? path->nodes[i + 1] : path->loops_to;
			return true;
		}
	}
	return false;
}

static void add_node(struct plot *plot, uint32_t index)
{
	const struct bt_node *node = &plot->found->nodes[index];
	const struct bt_copy *copy = path_copy(plot->found, index);
	uint32_t next;

	text_printf(&plot->dot, "\tn%" PRIu32 " [label=\"", index);
	text_printf(&plot->line, "0x%" PRIx64 ": %" PRIu32 " insn%s, ", node->start, node->insns,
		    node->insns == 1 ? "" : "s");
	text_add_grouped(&plot->line, node->count);
	text_add(&plot->line, node->count == 1 ? " time" : " times");
	text_add(&plot->line, node->start == (copy ? &copy->container : &plot->found->function)
							      ->entry.link_address &&
					      !(copy && copy->inlined)
				      ? ", entry"
				      : "");
	text_add(&plot->line, node->kind == BT_KIND_RET ? ", returns" : "");
	end_label_line(plot, SIZE_MAX);
	if (copy && copy->inlined) {
		text_add_copy(&plot->line, copy, BRIEF_NAME_WIDTH);
		end_label_line(plot, SIZE_MAX);
	}
	plot->steps.count = 0;
	plot->dot.failed |=
		!path_steps_add_node(&plot->steps, plot->found, index, plot->charges_library);
	for (size_t i = 0;
	     i < MIN(plot->steps.count, MAX_LABEL_LINES + 1) && plot->steps.items[i].line.file;
	     i++) {
		const char *text = source_text(&plot->sources, &plot->steps.items[i].line);

		if (i < MAX_LABEL_LINES) {
			text_add_step(&plot->line, &plot->steps.items[i]);
			text_printf(&plot->line, "  %s", text ? text + strspn(text, " ") : "");
		} else {
			text_add(&plot->line, "...");
		}
		end_label_line(plot, MAX_LABEL_WIDTH);
	}
	text_printf(&plot->dot, "\"%s];\n", hottest_next(plot->found, index, &next) ? bold : "");
}

/* A sample can end inside a node, so the node's edges may add up to less than its count. */
static uint64_t count_leaving(const struct plot *plot, uint32_t node)
{
	const struct bt_path_ranking *found = plot->found;
	uint64_t count = 0;

	if (!plot->is_sampled)
		return found->nodes[node].count;
	for (size_t i = 0; i < found->edge_count; i++)
		count += found->edges[i].from == node ? found->edges[i].count : 0;
	return count;
}

static void add_edge(struct plot *plot, const struct bt_edge *edge)
{
	const uint64_t of_source = MAX(count_leaving(plot, edge->from), edge->count);
	uint32_t next;
	const bool is_hot = hottest_next(plot->found, edge->from, &next) && next == edge->to;

	text_printf(&plot->dot, "\tn%" PRIu32 " -> n%" PRIu32 " [label=\" ", edge->from, edge->to);
	text_add_grouped(&plot->dot, edge->count);
	if (plot->found->nodes[edge->from].kind == BT_KIND_COND ||
	    plot->found->nodes[edge->from].kind == BT_KIND_IND_JUMP)
		text_printf(&plot->dot, " (%" PRIu64 "%%)",
			    rounded_percent(edge->count, of_source));
	text_printf(&plot->dot, " \", weight=%d%s%s];\n", is_hot ? 8 : 1, is_hot ? bold : "",
		    edge->is_back ? ", arrowhead=empty" : "");
}

/*
 * Draws the edges between a node and the code that is left out as one dashed stub, so that the
 * counts around the node still add up.
 */
static void add_stub(struct plot *plot, uint32_t node, bool leaves)
{
	const struct bt_path_ranking *found = plot->found;
	const char *const stub = leaves ? "out" : "in";
	uint64_t count = 0;

	for (const struct bt_edge *edge = found->edges; edge < found->edges + found->edge_count;
	     edge++)
		if ((leaves ? edge->from : edge->to) == node &&
		    !plot->is_shown[leaves ? edge->to : edge->from])
			count += edge->count;
	if (!count)
		return;
	text_printf(&plot->dot, "\t%s%" PRIu32 " [shape=plain, label=\"...\"];\n", stub, node);
	text_printf(&plot->dot, "\t%s%" PRIu32 " -> %s%" PRIu32 " [style=dashed, label=\" ",
		    leaves ? "n" : stub, node, leaves ? stub : "n", node);
	text_add_grouped(&plot->dot, count);
	text_add(&plot->dot, " \"];\n");
}

static void add_title(struct plot *plot, const struct bt_summary *summary)
{
	const struct bt_path_ranking *found = plot->found;
	SCRATCH_TEXT(name, &plot->dot);

	text_add_copied_name(&name, found->copies, &found->function);
	text_add_short_name(&plot->line, text_string(&name), MAX_LABEL_WIDTH);
	if (found->path_count) {
		const struct value share = percent_value(found->paths->count, found->complete);
		const struct value cycles = cost_value(&found->paths->cost, FIELD_CYCLES_MEAN);

		text_add(&plot->line, ": the hottest path, in bold, is ");
		text_add_value(&plot->line, &share, true);
		text_add(&plot->line, "% of ");
		text_add_grouped(&plot->line, found->complete);
		if (cycles.type == VALUE_REAL) {
			text_add(&plot->line, " and takes ");
			text_add_value(&plot->line, &cycles, true);
			text_add(&plot->line, summary->synthetic ? " synthetic cycles" : " cycles");
		}
	}
	end_label_line(plot, SIZE_MAX);
	if (plot->shown < plot->ran) {
		text_printf(
			&plot->line,
			"The hottest %zu of the %zu blocks that ran; dashed edges lead to and from the others.",
			plot->shown, plot->ran);
		end_label_line(plot, SIZE_MAX);
	}
}

static void write_dot(struct plot *plot, const struct bt_summary *summary)
{
	const struct bt_path_ranking *found = plot->found;

	text_add(&plot->dot,
		 "digraph paths {\n\tgraph [fontname=\"Helvetica\", labelloc=t, label=\"");
	add_title(plot, summary);
	text_add(&plot->dot,
		 "\"];\n\tnode [shape=box, fontname=\"Courier\", fontsize=10, color=\"#7f8c8d\"];\n"
		 "\tedge [fontname=\"Helvetica\", fontsize=10, color=\"#7f8c8d\"];\n");
	for (uint32_t i = 0; i < found->node_count; i++)
		if (plot->is_shown[i])
			add_node(plot, i);
	for (size_t i = 0; i < found->edge_count; i++)
		if (plot->is_shown[found->edges[i].from] && plot->is_shown[found->edges[i].to])
			add_edge(plot, &found->edges[i]);
	for (uint32_t i = 0; plot->shown < plot->ran && i < found->node_count; i++) {
		if (plot->is_shown[i]) {
			add_stub(plot, i, false);
			add_stub(plot, i, true);
		}
	}
	text_add(&plot->dot, "}\n");
}

static bool deliver(struct job *job, const struct text *result, struct bt_error *error)
{
	const char *path = job->request->output;
	struct output_file *file;
	bool written;

	if (!path) {
		text_add_bytes(&job->output.text, result->bytes.items, result->bytes.count);
		return true;
	}
	file = output_file_open(path, job->recording, job->host->is_debugger, error);
	written = file &&
		  output_file_write(file, result->bytes.items, result->bytes.count, error) &&
		  output_file_keep(file, error);
	output_file_close(file);
	return written;
}

bool plot_draw(struct job *job, const struct bt_path_ranking *found, struct plot_limits limits,
	       bool as_svg, struct text *result, struct bt_error *error)
{
	struct plot plot = { found, .is_sampled = job->summary->source == BT_SOURCE_LBR,
			     .charges_library = !job->request->inlined,
			     .sources = source_files_for(job->request) };
	bool ok = choose_nodes(&plot, limits);

	if (ok)
		write_dot(&plot, job->summary);
	if (!ok || plot.dot.failed || plot.sources.failed)
		ok = bt_fail_no_memory(error);
	else if (as_svg)
		ok = graphviz_render(job, &plot.dot, result, error);
	else
		text_add(result, text_string(&plot.dot));
	free(plot.is_shown);
	text_free(&plot.dot);
	text_free(&plot.line);
	vec_free(&plot.steps);
	source_files_free(&plot.sources);
	return ok && (!result->failed || bt_fail_no_memory(error));
}

bool plot_paths(struct job *job, const struct bt_path_ranking *found, struct bt_error *error)
{
	const struct plot_limits limits = { job->request->has_limit ? job->request->limit
								    : UINT64_MAX,
					    job->request->min_percent };
	AUTO_FREE struct text result = { 0 };

	return plot_draw(job, found, limits, job->request->format == FORMAT_SVG, &result, error) &&
	       bt_recording_check(job->recording, error) && deliver(job, &result, error);
}
