#include "decoder/paths/cfg_walk.h"

#include "decoder/base/key_table.h"
#include "decoder/image/branch_class.h"

#include <btplug/callstack.h>

enum {
	OUTSIDE_SLOTS = 1024
};

/* Where a run lies in a graph. */
struct course {
	uint32_t graph; /* NONE if in none */
	uint32_t first; /* instruction */
	uint32_t last;  /* likewise; NONE if the run goes past the function's end */
	uint32_t edge;  /* that its branch takes, or NONE */
	bool leaves;
	bool is_inner;
	uint64_t bias;
};

struct tracked_thread {
	struct bt_callstack *stack;
	struct bt_depth at;
	uint64_t ordinal;
	VEC(struct activation) activations; /* the innermost last */
	VEC(uint64_t) states;
};

struct tracker {
	const struct cfg *graphs;
	const struct follower *follower;
	struct map graph_by_part;
	struct key_table keys;
	VEC(struct course) courses;
	struct tracked_thread *threads;
	/* Starts that have lately been found to be in no graph, which spares most runs their key.
	 */
	struct outside {
		const struct bt_space *space;
		uint64_t start;
	} outside[OUTSIDE_SLOTS];
};

static void aim(struct course *course, const struct cfg *graph, const struct bt_item *run)
{
	const uint32_t target = is_jump(run->kind) && bt_item_has(run, BT_HAS_TO)
					? cfg_insn_at(graph, run->to - course->bias)
					: NONE;

	course->leaves = run->kind == BT_KIND_RET || (is_jump(run->kind) && target == NONE);
	if (target != NONE)
		course->edge = cfg_edge(graph, graph->insns.items[course->last].node,
					graph->insns.items[target].node);
}

/* One more than the index of the graph that an address is in, or 0. */
static uint64_t graph_at(const struct tracker *tracker, const struct bt_space *space,
			 uint64_t address, struct bt_function *part)
{
	return bt_function_at(space, address, part)
		       ? map_get(&tracker->graph_by_part, (uintptr_t)part->entry.binary,
				 part->entry.link_address)
		       : 0;
}

static bool keeps_run(void *context, const struct bt_space *space, uint64_t start)
{
	struct bt_function part;

	return graph_at(context, space, start, &part);
}

static struct course plot(const struct tracker *tracker, const struct bt_space *space,
			  const struct bt_item *run)
{
	const uint64_t start = bt_item_has(run, BT_HAS_START) ? run->start : run->from;
	struct course course = { .graph = NONE, .edge = NONE };
	struct bt_function part;
	const uint64_t number = graph_at(tracker, space, start, &part);
	const struct cfg *graph;

	if (!number)
		return course;
	graph = &tracker->graphs[number - 1];
	course.bias = part.entry.address - part.entry.link_address;
	course.first = cfg_insn_at(graph, start - course.bias);
	course.last = run->from - part.entry.address < part.size && run->from >= start
			      ? cfg_insn_at(graph, run->from - course.bias)
			      : NONE;
	if (course.first != NONE)
		course.graph = (uint32_t)number - 1;
	if (course.last != NONE)
		aim(&course, graph, run);
	course.is_inner =
		course.edge != NONE && edge_classify(space, run->from, run->to) == EDGE_LOCAL;
	return course;
}

static struct activation *innermost(struct tracked_thread *thread)
{
	struct activation *activation = vec_last(&thread->activations);

	activation->state = thread->states.items + activation->state_offset;
	return activation;
}

static bool end_innermost(const struct tracker *tracker, struct tracked_thread *thread, bool seen)
{
	struct activation *activation = innermost(thread);

	thread->activations.count--;
	thread->states.count = activation->state_offset;
	return tracker->follower->end(tracker->follower->context, activation, seen);
}

/* Gives up the activations at `depth` and inside it. */
static inline bool lose_from(const struct tracker *tracker, struct tracked_thread *thread,
			     int64_t depth)
{
	while (thread->activations.count && vec_last(&thread->activations)->depth >= depth)
		if (!end_innermost(tracker, thread, false))
			return false;
	return true;
}

static bool begin(const struct tracker *tracker, struct tracked_thread *thread,
		  struct activation activation, enum onset onset)
{
	const size_t size = tracker->follower->state_size(activation.graph);

	activation.state_offset = thread->states.count;
	if (!vec_reserve(&thread->states, size + 1) || !vec_push(&thread->activations, activation))
		return false;
	memset(thread->states.items + thread->states.count, 0, size * sizeof(uint64_t));
	thread->states.count += size;
	return tracker->follower->begin(tracker->follower->context, innermost(thread), onset);
}

static bool cross(const struct tracker *tracker, struct activation *activation, uint32_t edge,
		  bool in_run)
{
	const bool ok =
		tracker->follower->cross(tracker->follower->context, activation, edge, in_run);

	activation->node = activation->graph->edges.items[edge].to;
	return ok;
}

/* Makes the innermost activation the one that a run belongs to, in the node where it starts. */
static bool arrive(const struct tracker *tracker, struct tracked_thread *thread,
		   const struct bt_batch *batch, const struct bt_item *run,
		   const struct course *course)
{
	const struct cfg *graph = &tracker->graphs[course->graph];
	const uint32_t node = graph->insns.items[course->first].node;
	const bool joins = bt_item_has(run, BT_HAS_START);
	const enum onset onset = !joins || course->first != graph->nodes.items[node].first
					 ? ONSET_INSIDE
				 : node ? ONSET_NODE
					: ONSET_ENTRY;
	struct activation *known = thread->activations.count ? innermost(thread) : NULL;

	if (joins && known && known->depth == thread->at.depth && known->graph == graph) {
		uint32_t edge;

		if (known->node == node)
			return true;
		/* A call was its node's last instruction, or it threw. */
		edge = cfg_edge(graph, known->node, node);
		if (edge != NONE)
			return cross(tracker, known, edge, false);
	}
	return lose_from(tracker, thread, thread->at.depth) &&
	       begin(tracker, thread,
		     (struct activation){ graph, course->graph, node, batch->thread, course->bias,
					  thread->ordinal, run->time, .depth = thread->at.depth },
		     onset);
}

static bool follow(const struct tracker *tracker, struct tracked_thread *thread,
		   const struct bt_item *run, const struct course *course)
{
	struct activation *activation = innermost(thread);
	const struct cfg *graph = activation->graph;
	struct stretch stretch = { .run = run };

	for (uint32_t at = course->first;;) {
		const struct node *node = &graph->nodes.items[activation->node];
		const uint32_t past = node->first + node->count, left = run->insns - stretch.before;

		stretch.insns = course->last < past ? left : MIN(past - at, left);
		if (stretch.insns || !run->insns) {
			activation->ordinal = thread->ordinal;
			activation->time = run->time;
		}
		tracker->follower->execute(tracker->follower->context, activation, &stretch);
		if (course->last < past)
			break;
		if (node->onward == NONE)
			return end_innermost(tracker, thread, false);
		if (!cross(tracker, activation, node->onward, true))
			return false;
		stretch.before += stretch.insns;
		at = past;
	}
	if (course->edge != NONE)
		return cross(tracker, activation, course->edge, false);
	if (course->leaves || run->kind == BT_KIND_ABORT)
		return end_innermost(tracker, thread, course->leaves);
	return true;
}

static struct outside *outside_slot(struct tracker *tracker, uint64_t start)
{
	return &tracker->outside[(start ^ start >> 10) % OUTSIDE_SLOTS];
}

static bool is_outside(struct tracker *tracker, const struct bt_space *space,
		       const struct bt_item *run)
{
	const struct outside *known = outside_slot(tracker, run->start);

	return known->start == run->start && known->space == space;
}

static bool take_run(struct tracker *tracker, struct tracked_thread *thread,
		     const struct bt_batch *batch, const struct bt_item *run)
{
	const struct key key = { { run->start, run->from, run->to,
				   (uintptr_t)batch->space << 8 | run->kind } };
	const struct course *course = keyed_item(&tracker->keys, &tracker->courses, key,
						 plot(tracker, batch->space, run));

	if (unlikely(!course))
		return false;
	if (course->graph == NONE) {
		/* A run that lacks its start has 0 there. */
		if (run->start)
			*outside_slot(tracker, run->start) =
				(struct outside){ batch->space, run->start };
		return true;
	}
	if (!arrive(tracker, thread, batch, run, course))
		return false;
	if (course->is_inner && tracker->follower->foresee)
		tracker->follower->foresee(
			tracker->follower->context, innermost(thread),
			&(struct inner_run){ batch->space, run, course->first, course->edge });
	return follow(tracker, thread, run, course);
}

static bool take_item(struct tracker *tracker, struct tracked_thread *thread,
		      const struct bt_batch *batch, const struct bt_item *item)
{
	const bool is_run = item->type == BT_ITEM_RUN;
	const bool breaks = is_run ? bt_item_breaks_flow(item) : item->type != BT_ITEM_PAUSE;
	const uint64_t epoch = thread->at.epoch;
	enum bt_transfer transfer;

	if (unlikely(!bt_item_is_retired(item)))
		return true;
	if (unlikely(breaks)) {
		if (!lose_from(tracker, thread, INT64_MIN))
			return false;
		/* The call stack is about to begin anew, and the next activation with it. */
		thread->at = (struct bt_depth){ 0 };
	}
	if (is_run && !is_outside(tracker, batch->space, item) &&
	    !take_run(tracker, thread, batch, item))
		return false;
	transfer = bt_callstack_apply(thread->stack, batch->space, item);
	if (transfer == BT_TRANSFER_NONE && thread->at.epoch)
		return true;
	thread->at = bt_callstack_depth(thread->stack);
	if (breaks && !is_run)
		thread->at = (struct bt_depth){ 0 };
	if (transfer == BT_TRANSFER_START || (!breaks && epoch && thread->at.epoch != epoch))
		return lose_from(tracker, thread, INT64_MIN);
	return lose_from(tracker, thread, thread->at.depth + 1);
}

static size_t leap(const struct tracker *tracker, struct tracked_thread *thread,
		   const struct bt_batch *batch, size_t first)
{
	const struct follower *follower = tracker->follower;

	if (!follower->leap || !thread->activations.count || !thread->at.epoch ||
	    vec_last(&thread->activations)->depth != thread->at.depth)
		return 0;
	return follower->leap(follower->context, innermost(thread), batch->space,
			      batch->items + first, batch->count - first);
}

static bool take_batch(void *context, const struct bt_batch *batch)
{
	struct tracker *tracker = context;
	struct tracked_thread *thread = &tracker->threads[batch->thread->index];

	if (!thread->stack && !(thread->stack = bt_callstack_new()))
		return false;
	for (size_t i = 0; i < batch->count; i++, thread->ordinal++) {
		if (!take_item(tracker, thread, batch, &batch->items[i]))
			return false;
		i += leap(tracker, thread, batch, i + 1);
	}
	return true;
}

static bool index_parts(struct tracker *tracker, size_t graph_count)
{
	for (size_t i = 0; i < graph_count; i++) {
		const struct cfg *graph = &tracker->graphs[i];
		const uintptr_t binary = (uintptr_t)graph->function.entry.binary;

		if (!map_put(&tracker->graph_by_part, binary, graph->function.entry.link_address,
			     i + 1) ||
		    (graph->hot_count < graph->insns.count &&
		     !map_put(&tracker->graph_by_part, binary,
			      graph->insns.items[graph->hot_count].address, i + 1)))
			return false;
	}
	return true;
}

bool track(const struct bt_recording *recording, const struct bt_walk *walk,
	   const struct cfg *graphs, size_t graph_count, const struct follower *follower,
	   struct bt_error *error)
{
	const size_t thread_count = bt_recording_summary(recording)->thread_count + 1;
	struct tracker tracker = { graphs, follower,
				   .threads = calloc(thread_count, sizeof(*tracker.threads)) };
	const struct profile_walk_options shortcuts = { .keeps_run = follower->needs_ordinals
									     ? NULL
									     : keeps_run };
	bool ok =
		tracker.threads && index_parts(&tracker, graph_count)
			? profile_walk_with(recording, walk, take_batch, &tracker, shortcuts, error)
			: bt_fail_no_memory(error);

	for (size_t i = 0; tracker.threads && i < thread_count; i++) {
		struct tracked_thread *thread = &tracker.threads[i];

		ok = ok && (lose_from(&tracker, thread, INT64_MIN) || bt_fail_no_memory(error));
		bt_callstack_free(thread->stack);
		vec_free(&thread->activations);
		vec_free(&thread->states);
	}
	free(tracker.threads);
	map_free(&tracker.graph_by_part);
	key_table_free(&tracker.keys);
	vec_free(&tracker.courses);
	return ok;
}
