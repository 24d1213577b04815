#include "decoder/pt/fast/step_log.h"

#include "decoder/pt/fast/cycle_split.h"

enum {
	COPIED_RUNS = 6, /* whatever a step has: a loop of the right length would be mispredicted */
	ITEMS_AHEAD = 24, /* to prefetch: another core was the last to read their memory */
};

/* A count lists a slice until it has a whole run, and one with cycles if the trace has any. */
static bool has_edge(const struct flow *flow)
{
	const struct decoded *out = flow->out;

	if (flow->trace->has_cycles)
		return out->stamps.count && vec_last(&out->stamps)->item < out->items.count &&
		       vec_last(&out->stamps)->item >= vec_last(&out->slices)->first;
	return !out->stamps.count && out->items.count > vec_last(&out->slices)->first + 1;
}

/* Whether each run gets a share of what the timing packets say. */
static bool apportions(const struct stretch *stretch, const struct flow *flow)
{
	return stretch->counting == COUNT_TIMED_RUNS ||
	       (stretch->counting == COUNT_RUNS && flow->trace->has_cycles);
}

void stretch_reopen(struct stretch *stretch, const struct flow *flow)
{
	const bool seeks_edge = stretch->counting && !apportions(stretch, flow) && !has_edge(flow);

	stretch->count = stretch->hop_count = stretch->mark_count = 0;
	stretch->work = 0;
	stretch->room = seeks_edge ? 1 : STRETCH_ROOM;
}

void stretch_begin(struct stretch *stretch, const struct flow *flow, enum counting counting)
{
	stretch->counting = counting;
	stretch->needs_times = counting != COUNT_TOTALS && counting != COUNT_RUNS;
	stretch->time = BT_NO_TIME;
	stretch_reopen(stretch, flow);
}

bool stretch_unstamp(struct stretch *stretch, struct flow *flow)
{
	struct mark *mark = stretch->mark_count ? &stretch->marks[stretch->mark_count - 1] : NULL;

	if (!mark || mark->step != stretch->count || !mark->cycles)
		return false;
	flow->cycles += mark->cycles;
	mark->cycles = 0;
	return true;
}

static size_t run_count(const struct stretch *stretch)
{
	return (uint16_t)stretch->work - stretch->count;
}

static void spell_runs(const struct stretch *stretch, struct spelt *spelt, uint16_t *first_runs)
{
	const uint8_t *arena = spelt->arena;
	size_t count = 0;

	for (size_t i = 0, steps = stretch->count; i < steps; i++) {
		const struct course *course = course_at(arena, stretch->courses[i]);
		const size_t runs = course->runs;

		first_runs[i] = (uint16_t)count;
		memcpy(spelt->nodes + count, course->nodes, COPIED_RUNS * sizeof(memo_ref));
		if (unlikely(runs > COPIED_RUNS))
			memcpy(spelt->nodes + count, course->nodes, runs * sizeof(memo_ref));
		count += runs;
	}
	spelt->count = count;
}

static void spell_stamps(const struct stretch *stretch, struct spelt *spelt,
			 const uint16_t *first_runs)
{
	struct stamp *stamp = spelt->stamps;

	for (size_t i = 0, marks = stretch->mark_count; i < marks; i++) {
		const struct mark *mark = &stretch->marks[i];
		const struct course *course = course_at(spelt->arena, stretch->courses[mark->step]);

		*stamp =
			(struct stamp){ (size_t)first_runs[mark->step] + course->runs_before_moment,
					course->insns_at_moment, mark->cycles };
		stamp += mark->cycles != 0;
	}
	spelt->stamp_count = (size_t)(stamp - spelt->stamps);
}

static void spell_times(struct stretch *stretch, struct spelt *spelt, const uint16_t *first_runs)
{
	const size_t marks = stretch->needs_times ? stretch->mark_count : 0, runs = spelt->count;
	const uint64_t before = stretch->time;
	uint16_t marks_before[STRETCH_RUNS + 1];

	if (marks)
		stretch->time = stretch->marks[marks - 1].time;
	spelt->times[0] = stretch->time;
	spelt->time_varies = marks && first_runs[stretch->marks[marks - 1].step];
	if (!spelt->time_varies)
		return;
	memset(marks_before, 0, runs * sizeof(*marks_before));
	for (size_t i = 0; i < marks; i++)
		marks_before[first_runs[stretch->marks[i].step]] = (uint16_t)(i + 1);
	for (size_t i = 0, seen = 0; i < runs; i++) {
		seen = MAX(seen, marks_before[i]);
		spelt->times[i] = likely(seen) ? stretch->marks[seen - 1].time : before;
	}
}

/* With the stamps of these runs; and at the end, that of the run in progress. */
static bool list_runs(const struct spelt *spelt, struct flow *flow, size_t first, size_t past)
{
	struct decoded *out = flow->out;
	const size_t room = MAX_SEGMENT_ITEMS - MIN(out->items.count, MAX_SEGMENT_ITEMS),
		     count = MIN(past - first, room);
	const uint16_t flags = flow->flags | BT_HAS_TO;
	const size_t stamped = past + (past == spelt->count);
	struct bt_item *item = flow_room(flow, count);
	uint8_t *arena = spelt->arena;

	if (!item || !decoded_reserve(out, &out->stamps, spelt->stamp_count))
		return false;
	for (size_t i = first; i < first + count; i++, item++) {
		__builtin_prefetch(item + ITEMS_AHEAD, 1);
		node_to_run(node_at(arena, spelt->nodes[i]),
			    node_at(arena, spelt->nodes[i + 1])->start, flags, item);
		item->time = spelt_time(spelt, i);
	}
	for (size_t i = spelt_stamps_before(spelt, first);
	     i < spelt->stamp_count && spelt->stamps[i].item < stamped; i++) {
		struct stamp *stamp = &out->stamps.items[out->stamps.count++];

		*stamp = spelt->stamps[i];
		stamp->item += out->items.count - first;
	}
	out->items.count += count;
	return count == past - first;
}

/* Room for a part's elements, at the end of the last slice's brief. */
static void *add_to_brief(struct decoded *out, enum brief_part part, size_t count, size_t size)
{
	const size_t words = 1 + count * size / sizeof(uint32_t);
	struct brief_header *header;

	if (out->brief.count > MAX_BRIEF_WORDS || !decoded_reserve(out, &out->brief, words))
		return NULL;
	header = (struct brief_header *)(out->brief.items + out->brief.count);
	*header = (struct brief_header){ (uint16_t)part, (uint16_t)count };
	out->brief.count += words;
	vec_last(&out->slices)->brief_size += (uint32_t)words;
	return header + 1;
}

static bool copy_to_brief(struct decoded *out, enum brief_part part, const void *elements,
			  size_t count, size_t size)
{
	void *room = add_to_brief(out, part, count, size);

	return room && memcpy(room, elements, count * size);
}

/* The settler goes on after the runs in brief as if they had not been, but for the clock. */
static bool list_around_brief(const struct spelt *spelt, struct flow *flow, struct shares *shares)
{
	struct timed_run *runs;

	if (!list_runs(spelt, flow, 0, shares->first) ||
	    !(runs = add_to_brief(flow->out, BRIEF_TIMED_RUNS, shares->past - shares->first,
				  sizeof(*runs))))
		return false;
	shares_fill(shares, spelt, runs);
	if (shares->has_times) {
		struct bt_item *tick = flow_room(flow, 1);

		if (!tick)
			return false;
		*tick = (struct bt_item){ .time = spelt_time(spelt, shares->past - 1),
					  .type = BT_ITEM_PTWRITE };
		flow->out->items.count++;
	}
	return list_runs(spelt, flow, shares->past, spelt->count);
}

static bool list(struct stretch *stretch, struct flow *flow, uint8_t *arena, memo_ref end,
		 bool lost)
{
	uint16_t first_runs[STRETCH_ROOM];
	struct shares shares;
	struct spelt spelt;

	spelt.arena = arena;
	spell_runs(stretch, &spelt, first_runs);
	spelt.nodes[spelt.count] = end;
	spell_stamps(stretch, &spelt, first_runs);
	if (!stretch->needs_times)
		stretch->time = clock_time(&flow->clock);
	spell_times(stretch, &spelt, first_runs);
	if (!lost && apportions(stretch, flow) &&
	    shares_find(&shares, &spelt, flow->trace->has_cycles, stretch->needs_times))
		return list_around_brief(&spelt, flow, &shares);
	if (!list_runs(&spelt, flow, 0, spelt.count))
		return false;
	if (lost) {
		vec_last(&flow->out->items)->to = 0;
		vec_last(&flow->out->items)->flags &= (uint16_t)~BT_HAS_TO;
	}
	return true;
}

/* Lists the runs of a course that are not sifted out. `hop` is the next of the stretch's. */
static struct bt_item *sift_course(const struct course *course, uint8_t *arena,
				   const struct hop **hop, uint16_t flags, uint64_t time,
				   struct bt_item *item)
{
	for (size_t i = 0; i < course->runs; i++) {
		const struct node *node = node_at(arena, course->nodes[i]);

		if (node->is_sifted_out)
			continue;
		node_to_run(node,
			    node_at(arena, i < course->fixed_runs ? course->nodes[i + 1]
								  : memo_key_ref((*hop)++->to))
				    ->start,
			    flags, item);
		item++->time = time;
	}
	return item;
}

static bool sift(struct stretch *stretch, struct flow *flow, uint8_t *arena)
{
	const struct mark *mark = stretch->marks, *past = mark + stretch->mark_count;
	struct bt_item *item = flow_room(flow, run_count(stretch) + 1);
	const struct hop *hop = stretch->hops;
	uint16_t kept[STRETCH_ROOM] = { 0 };
	size_t count = 0;

	if (!item)
		return false;
	for (size_t i = 0, steps = stretch->count; i < steps; i++) {
		kept[count] = (uint16_t)i;
		count += course_at(arena, stretch->courses[i])->has_kept_run;
	}
	for (const uint16_t *step = kept; step < kept + count; step++) {
		for (; mark < past && mark->step <= *step; mark++)
			stretch->time = mark->time;
		item = sift_course(course_at(arena, stretch->courses[*step]), arena, &hop,
				   flow->flags | BT_HAS_TO, stretch->time, item);
	}
	if (stretch->mark_count)
		stretch->time = past[-1].time;
	flow->out->items.count = (size_t)(item - flow->out->items.items);
	return true;
}

static uint64_t sum_cycles(const struct stretch *stretch)
{
	uint64_t cycles = 0;

	for (size_t i = 0; i < stretch->mark_count; i++)
		cycles += stretch->marks[i].cycles;
	return cycles;
}

static bool add_up(const struct stretch *stretch, struct decoded *out, uint64_t cycles)
{
	struct tally *unlisted = &vec_last(&out->slices)->unlisted;

	unlisted->insns += stretch->work >> WORK_INSNS_SHIFT;
	unlisted->branches += run_count(stretch);
	unlisted->cycles += cycles;
	return stretch->counting == COUNT_TOTALS ||
	       (copy_to_brief(out, BRIEF_COURSES, stretch->courses, stretch->count,
			      sizeof(*stretch->courses)) &&
		copy_to_brief(out, BRIEF_HOPS, stretch->hops, stretch->hop_count,
			      sizeof(*stretch->hops)));
}

bool stretch_digest(struct stretch *stretch, struct flow *flow, uint8_t *arena, memo_ref end,
		    bool lost)
{
	const bool is_inner = stretch->counting && stretch->room == STRETCH_ROOM && !lost &&
			      !apportions(stretch, flow);
	const uint64_t cycles = is_inner ? sum_cycles(stretch) : 0;
	bool ok;

	if (!stretch->count)
		return true;
	if (is_inner && stretch->counting == COUNT_CALLS)
		ok = sift(stretch, flow, arena);
	else if (is_inner && (!cycles || stretch->counting == COUNT_TOTALS))
		ok = add_up(stretch, flow->out, cycles);
	else
		ok = list(stretch, flow, arena, end, lost);
	stretch_reopen(stretch, flow);
	return ok;
}
