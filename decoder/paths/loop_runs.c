#include "decoder/paths/loop_runs.h"

/* Makes one list of events. */
struct event_writer {
	struct loop_runs *runs;
	size_t first;
	bool failed;
};

/* The first word of a key of `lists` is a run. The second is another run, or one of these. */
#define SEEN_END (UINT64_C(1) << 32)
#define UNSEEN_END (UINT64_C(2) << 32)

static struct event_writer begin_list(struct loop_runs *runs)
{
	return (struct event_writer){ runs, .first = runs->events.count };
}

static bool end_list(const struct event_writer *writer, uint32_t *first_event)
{
	const bool is_empty = writer->runs->events.count == writer->first;

	if (!is_empty)
		vec_last(&writer->runs->events)->is_last = true;
	*first_event = is_empty ? 0 : (uint32_t)writer->first;
	return !writer->failed && writer->first < UINT32_MAX;
}

static uint32_t loop_number(const struct loop_runs *runs, const struct cfg *graph, uint32_t loop)
{
	return (uint32_t)runs->first_loops[graph - runs->graphs] + loop;
}

/* `event.loop` is an index into the graph's loops. */
static void add_event(struct event_writer *writer, const struct cfg *graph, struct loop_event event)
{
	event.loop = loop_number(writer->runs, graph, event.loop);
	writer->failed |= !vec_push(&writer->runs->events, event);
}

static uint32_t loop_of(const struct cfg *graph, uint32_t node)
{
	return graph->nodes.items[node].loop;
}

/* The first trip of a dispatch loop begins with its first dispatch, and not on entry. */
static void add_entry(struct event_writer *writer, const struct cfg *graph, uint32_t loop)
{
	add_event(writer, graph,
		  (struct loop_event){ loop, .action = LOOP_ENTER,
				       .iterations = !graph->loops.items[loop].dispatches });
}

static void add_exit(struct event_writer *writer, const struct cfg *graph, uint32_t loop,
		     uint32_t node)
{
	const struct cfg_loop *own = &graph->loops.items[loop];
	const bool only_tested = node == own->head && own->tests_first;

	add_event(writer, graph,
		  (struct loop_event){ loop, .action = LOOP_LEAVE, .iterations = only_tested,
				       .other_passes = only_tested || own->dispatches });
}

/* Reverses the events from an index on, which were added from the innermost loop outwards. */
static void put_outermost_first(const struct event_writer *writer, size_t first)
{
	struct loop_event *events = writer->runs->events.items;

	for (size_t past = writer->runs->events.count; first + 1 < past; first++, past--) {
		const struct loop_event inner = events[first];

		events[first] = events[past - 1];
		events[past - 1] = inner;
	}
}

/*
 * Leaves a node's loops and enters others until `to` is the innermost. Inner loops have lower
 * indexes than outer ones.
 */
static void add_move(struct event_writer *writer, const struct cfg *graph, uint32_t node,
		     uint32_t to)
{
	uint32_t common = loop_of(graph, node);
	size_t first_entry;

	for (uint32_t outer = to; common != outer;) {
		if (outer < common) {
			outer = graph->loops.items[outer].parent;
			continue;
		}
		add_exit(writer, graph, common, node);
		common = graph->loops.items[common].parent;
	}
	first_entry = writer->runs->events.count;
	for (; to != common; to = graph->loops.items[to].parent)
		add_entry(writer, graph, to);
	put_outermost_first(writer, first_entry);
}

static void add_edge(struct event_writer *writer, const struct cfg *graph, uint32_t index)
{
	const struct bt_edge *edge = &graph->edges.items[index];
	const struct cfg_node *source = &graph->nodes.items[edge->from];
	const uint32_t loop = loop_of(graph, edge->to);
	const bool dispatches = cfg_edge_dispatches(graph, edge);

	/*
	 * The dispatch loop is the last and outermost. The dispatch that leaves it is a trip too.
	 */
	if (dispatches)
		add_event(writer, graph,
			  (struct loop_event){ (uint32_t)graph->loops.count - 1,
					       graph->loops.items[source->loop].depth,
					       .action = LOOP_DISPATCH });
	add_move(writer, graph, edge->from, loop);
	if (!dispatches && edge->is_back && !source->restarts)
		add_event(writer, graph, (struct loop_event){ loop, .action = LOOP_TRIP });
}

static void add_end(struct event_writer *writer, const struct cfg *graph, uint32_t node, bool seen)
{
	if (seen) {
		add_move(writer, graph, node, NONE);
		return;
	}
	for (uint32_t loop = loop_of(graph, node); loop != NONE;
	     loop = graph->loops.items[loop].parent)
		add_event(writer, graph, (struct loop_event){ loop, .action = LOOP_DROP });
}

/* An invocation is seen for the first time: at the function's entry, or after a gap or a return. */
static void add_beginning(struct event_writer *writer, const struct loop_run_details *run)
{
	const struct cfg *graph = &writer->runs->graphs[run->graph];
	const uint32_t innermost = loop_of(graph, run->first_node);
	const size_t first = writer->runs->events.count;

	for (uint32_t loop = innermost; loop != NONE; loop = graph->loops.items[loop].parent) {
		const struct cfg_loop *own = &graph->loops.items[loop];
		const bool begins_trip = run->entry_kind == ENTERED_AT_NODE && loop == innermost &&
					 own->head == run->first_node && !own->dispatches;

		if (run->entry_kind == ENTERED_AT_FUNCTION && loop == innermost)
			add_entry(writer, graph, loop);
		else
			add_event(writer, graph,
				  (struct loop_event){ loop, .action = LOOP_JOIN,
						       .iterations = begins_trip });
	}
	put_outermost_first(writer, first);
}

static bool is_in_or_before_loop(const struct cfg *graph, uint32_t node)
{
	const struct cfg_node *source = &graph->nodes.items[node];

	for (uint32_t i = 0; source->loop == NONE && i < source->edge_count; i++)
		if (loop_of(graph, graph->edges.items[source->first_edge + i].to) != NONE)
			return true;
	return source->loop != NONE;
}

/* Returns whether a run from an instruction can reach a loop before a call ends it. */
static bool may_reach_loop(const struct cfg *graph, uint32_t insn)
{
	for (uint32_t node = graph->insns.items[insn].node;; node++) {
		const struct cfg_node *block = &graph->nodes.items[node];

		if (is_in_or_before_loop(graph, node))
			return true;
		for (; insn < block->first + block->count; insn++)
			if (is_call(graph->insns.items[insn].kind))
				return false;
		if (block->fall_through == NONE)
			return false;
	}
}

bool loop_runs_may_matter(const struct loop_runs *runs, const struct bt_space *space,
			  uint64_t start)
{
	uint32_t insn;
	const struct cfg *graph = run_locator_find(&runs->locator, space, start, &insn);

	return insn != NONE && (graph->nodes.items[graph->insns.items[insn].node].follows_loop ||
				may_reach_loop(graph, insn));
}

static uint32_t position_of(const struct loop_runs *runs, uint32_t graph, uint32_t node)
{
	return runs->first_nodes.items[graph] + node;
}

/* After a call at the end of a node, execution returns to the next node. */
static bool is_reached_without_event(const struct cfg *graph, uint32_t node)
{
	const uint32_t edge = node ? graph->nodes.items[node - 1].fall_through : NONE;

	return edge != NONE && !graph->edges.items[edge].is_back &&
	       loop_of(graph, node - 1) == loop_of(graph, node);
}

static void set_expected(const struct loop_runs *runs, struct loop_run *run,
			 const struct run_location *location)
{
	const struct cfg *graph = &runs->graphs[location->graph];
	const uint32_t own = position_of(runs, location->graph, location->first_node);

	run->expected[0] = own;
	run->expected[1] = loop_of(graph, location->first_node) == NONE            ? OUTSIDE_LOOPS
			   : is_reached_without_event(graph, location->first_node) ? own - 1
										   : own;
}

/* An invocation that has taken no edge may enter a loop before its next run, as after a call. */
static uint32_t position_after(const struct loop_runs *runs, const struct run_location *location)
{
	const struct cfg *graph = &runs->graphs[location->graph];
	const uint32_t node = location->next_node;
	const bool took_edge = vec_last(&runs->locator.pieces)->edge != NONE;

	if (location->end >= RUN_LEAVES ||
	    (took_edge ? loop_of(graph, node) == NONE : !is_in_or_before_loop(graph, node)))
		return OUTSIDE_LOOPS;
	return position_of(runs, location->graph, node) |
	       (location->end == RUN_ENTERS_THUNK ? POSITION_IN_THUNK : 0);
}

static bool add_parts(struct loop_runs *runs, const struct cfg *graph,
		      struct loop_run_details *details)
{
	const struct run_piece *pieces = runs->locator.pieces.items;
	const size_t count = runs->locator.pieces.count;
	uint32_t before = 0;

	details->first_part = (uint32_t)runs->parts.count;
	for (size_t i = 0; i < count; before += pieces[i++].insns) {
		const uint32_t loop = loop_of(graph, pieces[i].node);
		const bool enters = i && loop_of(graph, pieces[i - 1].node) != loop;
		const bool leaves = i + 1 < count && loop_of(graph, pieces[i + 1].node) != loop;

		if (loop == NONE)
			continue;
		if ((!i || enters || runs->parts_are_nodes) &&
		    !vec_push(&runs->parts, (struct loop_part){ loop_number(runs, graph, loop),
								.before = before }))
			return false;
		vec_last(&runs->parts)->insns += pieces[i].insns;
		vec_last(&runs->parts)->splits += (uint32_t)enters + leaves;
	}
	details->part_count = (uint32_t)runs->parts.count - details->first_part;
	return true;
}

static bool describe(void *context, struct known_run *record, const struct bt_item *item)
{
	struct loop_runs *runs = context;
	struct loop_run *run = (struct loop_run *)record;
	struct event_writer writer = begin_list(runs);
	struct run_location location;
	const struct cfg *graph;

	runs->locator.pieces.count = 0;
	if (!run_locate(&runs->locator, record->space, item, &location) ||
	    !vec_push(&runs->details,
		      (struct loop_run_details){
			      location.graph, location.first_node, location.next_node,
			      .entry_kind = location.entry_kind, .bias = location.bias }))
		return false;
	if (location.graph == NONE)
		return true;
	graph = &runs->graphs[location.graph];
	if (bt_item_has(item, BT_HAS_START))
		set_expected(runs, run, &location);
	else
		run->expected[0] = run->expected[1] = NO_POSITION;
	run->next_position = position_after(runs, &location);
	vec_each(piece, &runs->locator.pieces)
		if (piece->edge != NONE)
			add_edge(&writer, graph, piece->edge);
	if (location.end >= RUN_LEAVES)
		add_end(&writer, graph, location.next_node, location.end == RUN_LEAVES);
	return end_list(&writer, &run->first_event) &&
	       add_parts(runs, graph, vec_last(&runs->details));
}

uint32_t loop_runs_edge(const struct loop_runs *runs, uint32_t previous, uint32_t run)
{
	const struct loop_run_details *from = &runs->details.items[previous];
	const struct loop_run_details *to = &runs->details.items[run];
	const struct loop_run *record = run_table_record(&runs->table, run);

	return from->graph == to->graph && record->expected[0] != NO_POSITION
		       ? cfg_edge(&runs->graphs[to->graph], from->next_node, to->first_node)
		       : NONE;
}

/* `next` is a run, SEEN_END or UNSEEN_END. */
static void add_between(struct event_writer *writer, uint32_t previous, uint64_t next)
{
	const struct loop_runs *runs = writer->runs;
	const struct loop_run_details *from = &runs->details.items[previous];
	const bool has_run = next <= UINT32_MAX;
	const uint32_t edge = has_run ? loop_runs_edge(runs, previous, (uint32_t)next) : NONE;

	if (edge != NONE) {
		add_edge(writer, &runs->graphs[from->graph], edge);
		return;
	}
	if (previous)
		add_end(writer, &runs->graphs[from->graph], from->next_node, next == SEEN_END);
	if (has_run)
		add_beginning(writer, &runs->details.items[next]);
}

static bool list_between(struct loop_runs *runs, uint32_t previous, uint64_t next,
			 uint32_t *first_event)
{
	const uint64_t known = map_get(&runs->lists, previous, next);
	struct event_writer writer = begin_list(runs);

	if (known) {
		*first_event = (uint32_t)(known - 1);
		return true;
	}
	add_between(&writer, previous, next);
	return end_list(&writer, first_event) &&
	       map_put(&runs->lists, previous, next, (uint64_t)*first_event + 1);
}

bool loop_runs_end(struct loop_runs *runs, uint32_t run, bool seen, uint32_t *first_event)
{
	return list_between(runs, run, seen ? SEEN_END : UNSEEN_END, first_event);
}

bool loop_runs_connect(struct loop_runs *runs, uint32_t previous, uint32_t run,
		       uint32_t *first_event)
{
	return list_between(runs, previous, run, first_event);
}

bool loop_runs_init(struct loop_runs *runs)
{
	uint64_t position = OUTSIDE_LOOPS + 1;

	for (size_t i = 0; i < runs->graph_count; position += runs->graphs[i++].nodes.count)
		if (!vec_push(&runs->first_nodes, (uint32_t)position))
			return false;
	runs->table = (struct run_table){ sizeof(struct loop_run), describe, .context = runs };
	/* Index 0 stands for no run, and for no events. */
	return position < POSITION_IN_THUNK && run_table_init(&runs->table) &&
	       vec_push(&runs->details, (struct loop_run_details){ .graph = NONE }) &&
	       vec_push(&runs->events, (struct loop_event){ 0 }) &&
	       run_locator_init(&runs->locator, runs->graphs, runs->graph_count);
}

void loop_runs_clear(struct loop_runs *runs, uint32_t *new_indexes)
{
	uint32_t kept = 1;

	new_indexes[0] = 0;
	for (size_t index = 1; index < runs->details.count; index++) {
		if (!new_indexes[index])
			continue;
		runs->details.items[kept] = runs->details.items[index];
		runs->details.items[kept].part_count = 0;
		new_indexes[index] = kept++;
	}
	run_table_clear(&runs->table, kept);
	runs->details.count = kept;
	runs->events.count = 1;
	runs->parts.count = 0;
	map_free(&runs->lists);
}

void loop_runs_free(struct loop_runs *runs)
{
	vec_free(&runs->first_nodes);
	run_locator_free(&runs->locator);
	run_table_free(&runs->table);
	vec_free(&runs->details);
	vec_free(&runs->events);
	vec_free(&runs->parts);
	map_free(&runs->lists);
}
