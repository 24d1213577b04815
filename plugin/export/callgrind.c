/*
 * Writes Callgrind's format, for KCachegrind. Each instruction has its cost, its source line, its
 * jumps, and its calls with their inclusive cost.
 */
#include "plugin/export/arcs.h"
#include "plugin/export/writers.h"
#include "plugin/view/source_text.h"

#include <btplug/version.h>

#include <inttypes.h>

/* The format abbreviates repeated names to numbers, and numbers each kind of name separately. */
enum name_kind {
	NAME_BINARY,
	NAME_FILE,
	NAME_FUNCTION,
	NAME_KINDS,
};

/* The events that the file has. */
struct work {
	uint64_t insns;
	uint64_t cycles;
	uint64_t mispredicts;
};

struct callee {
	bool has_frames;
	struct work work;
};

struct graph {
	struct exporter *exporter;
	struct arcs arcs;
	struct callee *callees; /* one for each arc */
	VEC(struct work) own;   /* the exclusive cost of each site */
	struct work total;
	struct map numbers; /* the numbers of the names already written */
	uint64_t named[NAME_KINDS];
	struct text path;
	const struct routine *routine; /* the function being written */
	uint64_t file;
};

static struct work *own_work(struct graph *graph, uint32_t site)
{
	while (site != NO_SITE && graph->own.count <= site)
		if (!vec_push(&graph->own, (struct work){ 0 }))
			return NULL;
	return site == NO_SITE ? NULL : &graph->own.items[site];
}

static void add_work(struct work *sum, struct work work)
{
	sum->insns += work.insns;
	sum->cycles += work.cycles;
	sum->mispredicts += work.mispredicts;
}

static bool charge(struct graph *graph, uint32_t site, struct work work)
{
	struct work *own = own_work(graph, site);

	if (!own)
		return false;
	add_work(own, work);
	add_work(&graph->total, work);
	return true;
}

/* Cycles are measured for a whole run, and each of its instructions gets the same share. */
static bool add_block(struct graph *graph, const struct bt_block *block)
{
	const struct bt_space *space = block->start.space;
	uint64_t address = block->start.address, cycles = block->cost.cycles;

	for (uint32_t left = MAX(block->insns, 1); left; left--) {
		const struct work work = { block->insns ? block->count : 0,
					   .cycles = cycles / left };

		if (!charge(graph, site_at(&graph->exporter->sites, space, address), work))
			return false;
		cycles -= work.cycles;
		address = address_after(space, address, block->is_32bit);
	}
	return true;
}

static bool add_counts(struct graph *graph, const struct bt_counts *counts)
{
	bool ok = arcs_read(&graph->arcs, &graph->exporter->sites, counts) &&
		  (graph->callees = calloc(graph->arcs.all.count + 1, sizeof(struct callee)));

	for (size_t i = 0; ok && i < counts->block_count; i++)
		ok = add_block(graph, &counts->blocks[i]);
	vec_each(arc, &graph->arcs.all)
		ok = ok &&
		     charge(graph, arc->from, (struct work){ .mispredicts = arc->mispredicted });
	return ok;
}

static bool add_calls(void *context, const struct bt_calltree *tree)
{
	struct graph *graph = context;
	struct sites *sites = &graph->exporter->sites;

	for (uint32_t i = 0; i < bt_calltree_counts(tree)->node_count; i++) {
		const struct bt_call_node node = bt_calltree_node(tree, i);
		uint32_t from, to;
		uint64_t arc;

		if (!node.call_site)
			continue;
		from = site_at(sites, node.space, node.call_site);
		to = site_at(sites, node.space, node.entry);
		if (from == NO_SITE || to == NO_SITE)
			return false;
		arc = map_get(&graph->arcs.by_ends, from, to);
		if (!arc)
			continue;
		graph->callees[arc - 1].has_frames = true;
		add_work(&graph->callees[arc - 1].work,
			 (struct work){ node.total.insns, node.total.cycles,
					node.total.mispredicts });
	}
	return true;
}

/* Writes "KEY=(NUMBER)", with the name the first time. `identity` tells names of a kind apart. */
static void add_name(struct graph *graph, const char *key, enum name_kind kind, uint64_t identity,
		     const char *name)
{
	struct text *out = graph->exporter->out;
	const uint64_t known = map_get(&graph->numbers, kind, identity);

	text_printf(out, "%s=(%" PRIu64 ")", key, known ? known : ++graph->named[kind]);
	if (!known) {
		out->failed |= !map_put(&graph->numbers, kind, identity, graph->named[kind]);
		text_add(out, " ");
		text_add_printable(out, name);
	}
	text_add(out, "\n");
}

static const struct bt_place *place_of(const struct graph *graph, uint32_t site)
{
	return &graph->exporter->sites.all.items[site].place;
}

/* Stores the name of a place's source file in `path`, and returns its hash. */
static uint64_t find_file(struct graph *graph, const struct bt_place *place)
{
	const struct bt_line line = bt_space_line(place->space, place->address);

	text_clear(&graph->path);
	if (line.file && *line.file)
		text_add_source_name(&graph->path, &line);
	else
		text_add(&graph->path, "???");
	return hash_text(text_string(&graph->path));
}

static uint64_t add_file(struct graph *graph, const char *key, const struct bt_place *place)
{
	const uint64_t file = find_file(graph, place);

	add_name(graph, key, NAME_FILE, file, text_string(&graph->path));
	return file;
}

static void add_binary(struct graph *graph, const char *key, const char *binary)
{
	add_name(graph, key, NAME_BINARY, (uintptr_t)binary, binary && *binary ? binary : "???");
}

static void add_function(struct graph *graph, const char *key, const struct routine *routine)
{
	add_name(graph, key, NAME_FUNCTION, (uintptr_t)routine->name, routine->name);
}

static void add_position(struct graph *graph, uint32_t site)
{
	const struct bt_place *place = place_of(graph, site);

	text_add_hex(graph->exporter->out, place->link_address);
	text_add(graph->exporter->out, " ");
	text_add_decimal(graph->exporter->out, bt_space_line(place->space, place->address).number);
}

static void add_events(const struct graph *graph, const struct work *work)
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

/*
 * The callee's binary and file are written only if they differ from the caller's. Otherwise
 * callgrind_annotate would list the callee as two functions.
 */
static void add_call(struct graph *graph, const struct arc *arc, const struct work *work)
{
	const struct routine *callee = routine_at(&graph->exporter->sites, arc->to);
	const struct bt_place *entry = &callee->function.entry;

	if (entry->binary != place_of(graph, arc->from)->binary)
		add_binary(graph, "cob", entry->binary);
	if (find_file(graph, entry) != graph->file)
		add_file(graph, "cfi", entry);
	add_function(graph, "cfn", callee);
	text_printf(graph->exporter->out, "calls=%" PRIu64 " ", arc->count);
	add_position(graph, arc->to);
	text_add(graph->exporter->out, "\n");
	add_position(graph, arc->from);
	add_events(graph, work);
}

/*
 * The specification says "jcnd=EXECUTED TAKEN", but Callgrind writes, and KCachegrind reads,
 * "jcnd=TAKEN/EXECUTED".
 */
static void add_jump(struct graph *graph, const struct arc *arc)
{
	const struct routine *target = routine_at(&graph->exporter->sites, arc->to);
	struct text *out = graph->exporter->out;

	if (find_file(graph, place_of(graph, arc->to)) != graph->file)
		add_file(graph, "jfi", place_of(graph, arc->to));
	if (target != routine_at(&graph->exporter->sites, arc->from))
		add_function(graph, "jfn", target);
	if (arc->kind == BT_KIND_COND)
		text_printf(out, "jcnd=%" PRIu64 "/%" PRIu64 " ", arc->count,
			    MAX(arc->count, graph->own.items[arc->from].insns));
	else
		text_printf(out, "jump=%" PRIu64 " ", arc->count);
	add_position(graph, arc->to);
	text_add(out, "\n");
	add_position(graph, arc->from);
	text_add(out, " \n");
}

static void add_arc(struct graph *graph, size_t index)
{
	const struct arc *arc = &graph->arcs.all.items[index];
	const bool jumps = arc->kind >= BT_KIND_COND && arc->kind <= BT_KIND_IND_JUMP;

	if (graph->callees[index].has_frames)
		add_call(graph, arc, &graph->callees[index].work);
	else if (jumps && place_of(graph, arc->from)->binary == place_of(graph, arc->to)->binary)
		add_jump(graph, arc);
}

static void add_site(struct graph *graph, uint32_t site)
{
	const struct routine *routine = routine_at(&graph->exporter->sites, site);

	if (routine != graph->routine) {
		text_add(graph->exporter->out, "\n");
		add_binary(graph, "ob", routine->function.entry.binary);
		graph->file = add_file(graph, "fl", &routine->function.entry);
		add_function(graph, "fn", routine);
		graph->routine = routine;
	}
	if (find_file(graph, place_of(graph, site)) != graph->file)
		graph->file = add_file(graph, "fi", place_of(graph, site));
	add_position(graph, site);
	add_events(graph, &graph->own.items[site]);
}

static int by_place(const void *left, const void *right, void *graph)
{
	return bt_place_compare(place_of(graph, *(const uint32_t *)left),
				place_of(graph, *(const uint32_t *)right));
}

static bool write_body(struct graph *graph)
{
	struct job *job = graph->exporter->job;
	uint32_t *order = calloc(graph->own.count + 1, sizeof(*order));
	const struct arc *arcs = graph->arcs.all.items;

	if (!order)
		return false;
	for (uint32_t i = 0; i < graph->own.count; i++)
		order[i] = i;
	qsort_r(order, graph->own.count, sizeof(*order), by_place, graph);
	for (size_t i = 0, arc = 0; i < graph->own.count && job_goes_on(job); i++) {
		const struct work *own = &graph->own.items[order[i]];

		if (own->insns || own->cycles ||
		    (arc < graph->arcs.all.count && arcs[arc].from == order[i]))
			add_site(graph, order[i]);
		for (; arc < graph->arcs.all.count && arcs[arc].from == order[i]; arc++)
			add_arc(graph, arc);
		output_pace(&job->output);
	}
	free(order);
	text_add(graph->exporter->out, "\ntotals:");
	add_events(graph, &graph->total);
	return !graph->path.failed;
}

static const char sampled[] =
	"counts are of the sampled runs, and a call's cost includes only the part within its sample";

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

bool write_callgrind(struct exporter *exporter)
{
	const struct job *job = exporter->job;
	struct bt_profile *profile = export_needs_runs(exporter) ? export_profile(exporter) : NULL;
	struct graph graph = { .exporter = exporter };
	bool ok = profile && (bt_profile_counts(profile)->insns || export_fail_empty(exporter)) &&
		  check_allocation(exporter, add_counts(&graph, bt_profile_counts(profile)));

	bt_profile_free(profile);
	ok = ok && export_calltree(exporter, add_calls, &graph);
	if (ok)
		write_header(&graph, job->summary);
	ok = ok && check_allocation(exporter, write_body(&graph));
	if (ok && export_flush(exporter) && job->summary->source == BT_SOURCE_LBR)
		host_tell(job->host, "%s.", sampled);
	arcs_free(&graph.arcs);
	free(graph.callees);
	vec_free(&graph.own);
	map_free(&graph.numbers);
	text_free(&graph.path);
	return ok;
}
