/*
 * Writes Callgrind's format, for KCachegrind. Each instruction has its cost, its source line, its
 * jumps, and its calls with their inclusive cost. With --inline, an instruction is listed under its
 * innermost inlined function, and the inlined calls follow at the end, once their cost is known.
 */
#include "plugin/export/callgrind_names.h"
#include "plugin/export/writers.h"

#include <btplug/callgraph.h>
#include <btplug/version.h>

#include <inttypes.h>

/* An inlined copy that ran. */
struct inlined_call {
	struct owner caller;
	const struct bt_source_frame *frame;
	/* The copy's entry, or else the lowest of its instructions that ran, and its count. */
	struct bt_place first;
	uint64_t count;
	struct bt_work total;
};

struct graph {
	struct exporter *exporter;
	struct callgrind_names names;
	struct bt_work total;
	struct bt_function container; /* of the last instruction */
	/* What the lines that are being written belong to. */
	bool has_owner;
	struct owner owner;
	struct bt_line line;
	uint64_t file;
	VEC(struct inlined_call) inlined_calls;
	struct map by_copy; /* by binary and bt_source_frame.copy: the call's index plus 1 */
};

static void add_position(struct graph *graph, const struct bt_place *place, uint32_t line)
{
	text_add_hex(graph->exporter->out, place->link_address);
	text_add(graph->exporter->out, " ");
	text_add_decimal(graph->exporter->out, line);
}

static void add_events(const struct graph *graph, const struct bt_work *work)
{
	const struct bt_summary *summary = graph->exporter->job->summary;
	struct text *out = graph->exporter->out;

	text_add(out, " ");
	text_add_decimal(out, work->insns);
	if (summary->has_cycles)
		text_printf(out, " %" PRIu64, work->cycles);
	if (summary->has_prediction)
		text_printf(out, " %" PRIu64, work->mispredicts);
	text_add(out, "\n");
}

static bool is_inside(const struct bt_function *function, const struct bt_place *place)
{
	return place->binary == function->entry.binary &&
	       place->link_address - function->entry.link_address < function->size;
}

static bool is_current(const struct graph *graph, const struct owner *owner)
{
	return graph->has_owner && owner_identity(owner) == owner_identity(&graph->owner);
}

static bool is_current_file(struct graph *graph, const struct bt_line *line)
{
	return (line->file == graph->line.file && line->directory == graph->line.directory) ||
	       file_identity(&graph->names, line) == graph->file;
}

static void set_file(struct graph *graph, const char *key, const struct bt_line *line)
{
	add_file(&graph->names, key, line);
	graph->line = *line;
	graph->file = file_identity(&graph->names, line);
}

/* Makes the lines that follow belong to a function and a source file. */
static void move_to(struct graph *graph, const struct owner *owner, const struct bt_line *line)
{
	if (!is_current(graph, owner)) {
		const struct bt_line home = owner_line(&graph->names, owner);

		text_add(graph->exporter->out, "\n");
		add_binary(&graph->names, "ob", owner->function.entry.binary);
		set_file(graph, "fl", &home);
		add_function(&graph->names, "fn", owner);
		graph->owner = *owner;
		graph->has_owner = true;
	}
	if (!is_current_file(graph, line))
		set_file(graph, "fi", line);
}

/*
 * Writes all of a call but its source and its cost. The callee's binary and file are written only
 * if they differ from the caller's. Otherwise callgrind_annotate would list the callee as two
 * functions.
 */
static void add_callee(struct graph *graph, const struct owner *callee, const struct bt_place *to,
		       uint64_t count)
{
	const struct bt_line home = owner_line(&graph->names, callee);
	struct text *out = graph->exporter->out;

	if (to->binary != graph->owner.function.entry.binary)
		add_binary(&graph->names, "cob", to->binary);
	if (!is_current_file(graph, &home))
		add_file(&graph->names, "cfi", &home);
	add_function(&graph->names, "cfn", callee);
	text_add(out, "calls=");
	text_add_decimal(out, count);
	text_add(out, " ");
	add_position(graph, to, bt_space_line(to->space, to->address).number);
	text_add(out, "\n");
}

/* Sets `frames`, which are empty without --inline. */
static struct owner owner_at(const struct graph *graph, const struct bt_place *place,
			     struct bt_source_frames *frames)
{
	frames->count = 0;
	if (graph->names.with_inlined)
		bt_space_source_frames(place->space, place->address, frames);
	return (struct owner){ is_inside(&graph->container, place) ? graph->container
								   : container_of_place(place),
			       frames->count > 1 ? frames->frames[frames->count - 1] : NULL };
}

/*
 * The specification says "jcnd=EXECUTED TAKEN", but Callgrind writes, and KCachegrind reads,
 * "jcnd=TAKEN/EXECUTED".
 */
static void add_jump(struct graph *graph, const struct bt_graph_edge *edge, uint64_t executed)
{
	const struct bt_line line = bt_space_line(edge->to.space, edge->to.address);
	struct bt_source_frames frames;
	const struct owner target = owner_at(graph, &edge->to, &frames);
	struct text *out = graph->exporter->out;

	if (!is_current_file(graph, &line))
		add_file(&graph->names, "jfi", &line);
	if (!is_current(graph, &target))
		add_function(&graph->names, "jfn", &target);
	text_add(out, edge->kind == BT_KIND_COND ? "jcnd=" : "jump=");
	text_add_decimal(out, edge->count);
	if (edge->kind == BT_KIND_COND) {
		text_add(out, "/");
		text_add_decimal(out, MAX(edge->count, executed));
	}
	text_add(out, " ");
	add_position(graph, &edge->to, line.number);
	text_add(out, "\n");
}

static void add_edge(struct graph *graph, const struct bt_graph_insn *insn, uint32_t line,
		     const struct bt_graph_edge *edge)
{
	const bool jumps = edge->kind >= BT_KIND_COND && edge->kind <= BT_KIND_IND_JUMP;

	if (edge->is_call) {
		add_callee(graph, &(struct owner){ .function = container_of_place(&edge->to) },
			   &edge->to, edge->count);
		add_position(graph, &insn->place, line);
		add_events(graph, &edge->total);
	} else if (jumps && insn->place.binary == edge->to.binary) {
		add_jump(graph, edge, insn->own.insns);
		add_position(graph, &insn->place, line);
		text_add(graph->exporter->out, " \n");
	}
}

/* Adds an instruction and its calls to each inlined call around it. False on allocation failure. */
static bool charge_inlined_calls(struct graph *graph, const struct bt_graph_insn *insn,
				 const struct bt_source_frames *frames)
{
	const uintptr_t binary = (uintptr_t)insn->place.binary;

	for (size_t i = 1; i < frames->count; i++) {
		const struct bt_source_frame *frame = frames->frames[i];
		uint64_t number = map_get(&graph->by_copy, binary, frame->copy);
		struct inlined_call *call;

		if (!number) {
			/* The instruction may be in a cold part, which has a symbol of its own. */
			const struct bt_place start =
				bt_place_beside(insn->place, frames->frames[0]->start);
			const struct owner caller = { container_of_place(&start),
						      i > 1 ? frames->frames[i - 1] : NULL };

			if (!vec_push(&graph->inlined_calls,
				      (struct inlined_call){ caller, .frame = frame }) ||
			    !map_put(&graph->by_copy, binary, frame->copy,
				     number = graph->inlined_calls.count))
				return false;
		}
		call = &graph->inlined_calls.items[number - 1];
		if (!call->count || insn->place.link_address == frame->entry) {
			call->first = insn->place;
			call->count = insn->own.insns;
		}
		bt_work_add(&call->total, &insn->own);
		for (size_t j = 0; j < insn->edge_count; j++)
			bt_work_add(&call->total, &insn->edges[j].total);
	}
	return true;
}

static bool add_insn(void *context, const struct bt_graph_insn *insn)
{
	struct graph *graph = context;
	const struct bt_line line = bt_space_line(insn->place.space, insn->place.address);
	struct bt_source_frames frames;
	struct owner owner;

	/* One symbol can lie inside another. */
	if (insn->starts_run || !is_inside(&graph->container, &insn->place))
		graph->container = container_of_place(&insn->place);
	owner = owner_at(graph, &insn->place, &frames);
	move_to(graph, &owner, &line);
	add_position(graph, &insn->place, line.number);
	add_events(graph, &insn->own);
	for (size_t i = 0; i < insn->edge_count; i++)
		add_edge(graph, insn, line.number, &insn->edges[i]);
	output_pace(&graph->exporter->job->output);
	return charge_inlined_calls(graph, insn, &frames) && job_goes_on(graph->exporter->job);
}

static void add_inlined_calls(struct graph *graph)
{
	vec_each(call, &graph->inlined_calls) {
		/* Only a sample's first branch is in the copy, so no instruction was counted. */
		if (!call->count)
			continue;
		move_to(graph, &call->caller, &call->frame->call);
		add_callee(graph, &(struct owner){ call->caller.function, call->frame },
			   &call->first, call->count);
		add_position(graph, &call->first, call->frame->call.number);
		add_events(graph, &call->total);
		output_pace(&graph->exporter->job->output);
	}
}

static const char sampled[] =
	"counts are of the sampled runs, and a call's cost includes only the part within its sample";

static const char inlined_counts[] =
	"the count of an inlined call is that of the first instruction of its copy";

static void write_header(const struct graph *graph, const struct bt_summary *summary)
{
	const char *made_up = summary->synthetic ? " (synthetic)" : "";
	struct text *out = graph->exporter->out;

	text_add(out, "# callgrind format\nversion: 1\ncreator: btplug " BTPLUG_VERSION
		      "\ndesc: Recording: ");
	text_add_printable(out, summary->path);
	text_add(out, "\n");
	if (summary->source == BT_SOURCE_LBR)
		text_printf(out, "desc: Sampled: %s\n", sampled);
	if (summary->synthetic)
		text_add(out, "desc: Synthetic: cycles and prediction are made up, not measured\n");
	if (graph->names.with_inlined)
		text_printf(out, "desc: Inlined: %s\n", inlined_counts);
	if (graph->exporter->gaps)
		text_printf(out, "desc: Gaps: %" PRIu64 ", in which nothing is counted\n",
			    graph->exporter->gaps);
	text_add(out, "positions: instr line\nevent: Ir : Instructions\n");
	if (summary->has_cycles)
		text_printf(out, "event: Cycles : Cycles, shared out by instructions%s\n", made_up);
	if (summary->has_prediction)
		text_printf(out, "event: Mispredicts : Mispredicted taken branches%s\n", made_up);
	text_printf(out, "events: Ir%s%s\nsummary:", summary->has_cycles ? " Cycles" : "",
		    summary->has_prediction ? " Mispredicts" : "");
	add_events(graph, &graph->total);
}

static bool write_graph(struct exporter *exporter, const struct bt_callgraph *callgraph)
{
	const struct bt_counts *counts = bt_callgraph_counts(callgraph);
	const struct job *job = exporter->job;
	struct graph graph = { exporter,
			       { exporter->out, .with_inlined = job->request->inlined },
			       .total = { counts->insns, .cycles = counts->cycles } };
	bool ok;

	for (size_t i = 0; job->summary->has_prediction && i < counts->branch_count; i++)
		graph.total.mispredicts += counts->branches[i].mispredicted;
	exporter->gaps = counts->gaps;
	write_header(&graph, job->summary);
	ok = bt_callgraph_visit(callgraph, add_insn, &graph) || !job_goes_on(job);
	add_inlined_calls(&graph);
	text_add(exporter->out, "\ntotals:");
	add_events(&graph, &graph.total);
	callgrind_names_free(&graph.names);
	vec_free(&graph.inlined_calls);
	map_free(&graph.by_copy);
	return check_allocation(exporter, ok);
}

bool write_callgrind(struct exporter *exporter)
{
	const struct job *job = exporter->job;
	const struct bt_walk walk = job_walk_options(exporter->job);
	struct bt_callgraph *callgraph =
		export_needs_runs(exporter)
			? bt_callgraph_new(job->recording, &walk, &exporter->error)
			: NULL;
	const bool ok = callgraph &&
			(bt_callgraph_counts(callgraph)->insns || export_fail_empty(exporter)) &&
			write_graph(exporter, callgraph);

	bt_callgraph_free(callgraph);
	if (ok && export_flush(exporter) && job->summary->source == BT_SOURCE_LBR)
		host_tell(job->host, "%s.", sampled);
	if (ok && job_goes_on(job) && job->request->inlined)
		host_tell(job->host, "%s.", inlined_counts);
	return ok;
}
