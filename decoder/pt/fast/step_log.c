#include "decoder/pt/fast/step_log.h"

#include "decoder/pt/fast/cycle_split.h"
#include "decoder/pt/fast/kept_runs.h"

enum {
	COPIED_RUNS = 6, /* always copied, since a loop of the exact length would be mispredicted */
	ITEMS_AHEAD = 24, /* the prefetch distance; another core was the last to read this memory */
};

/*
 * Whether the slice has the items that stitching needs at its start: a whole run, and one with
 * cycles if the trace has any. Until then, runs are listed whatever the output.
 */
static bool has_listed_start(const struct item_builder *builder)
{
	const struct decoded_segment *out = builder->out;

	if (builder->trace->has_cycles)
		return out->stamps.count && vec_last(&out->stamps)->item < out->items.count &&
		       vec_last(&out->stamps)->item >= vec_last(&out->slices)->first;
	return !out->stamps.count && out->items.count > vec_last(&out->slices)->first + 1;
}

/* Whether each run gets a share of what the timing packets say. */
static bool apportions(const struct step_log *log, const struct item_builder *builder)
{
	return log->output == OUTPUT_TIMED_RUNS ||
	       (log->output == OUTPUT_PACKED_RUNS && builder->trace->has_cycles);
}

/* Whether the runs of a full log are added up or filtered without being expanded. */
static bool summarizes(const struct step_log *log, const struct item_builder *builder)
{
	return log->output != OUTPUT_ITEMS && log->output != OUTPUT_CALL_COSTS &&
	       !apportions(log, builder);
}

void step_log_reopen(struct step_log *log, const struct item_builder *builder)
{
	const bool needs_listed_start = summarizes(log, builder) && !has_listed_start(builder);

	if (log->cycle_sum)
		memset(log->cycles, 0, (log->count + 1) * sizeof(*log->cycles));
	log->count = log->edge_count = log->mark_count = 0;
	log->work = log->cycle_sum = 0;
	log->room = needs_listed_start ? 1 : STEP_LOG_CAPACITY;
}

void step_log_begin(struct step_log *log, const struct item_builder *builder,
		    enum decode_output output, const uint64_t *shifts)
{
	log->shifts = shifts;
	log->output = output;
	log->needs_times = output != OUTPUT_TOTALS && output != OUTPUT_PACKED_RUNS;
	log->time = BT_NO_TIME;
	step_log_reopen(log, builder);
}

bool step_log_return_cycles(struct step_log *log, struct item_builder *builder)
{
	const uint64_t cycles = log->cycles[log->count];

	builder->cycles += cycles;
	log->cycle_sum -= cycles;
	log->cycles[log->count] = 0;
	return cycles;
}

static size_t run_count(const struct step_log *log)
{
	return (uint16_t)log->work - log->count;
}

static void expand_runs(const struct step_log *log, struct expanded_runs *expanded,
			uint16_t *first_runs)
{
	const uint8_t *arena = expanded->arena;
	size_t count = 0;

	for (size_t i = 0, steps = log->count; i < steps; i++) {
		const struct step_runs *step_runs = step_runs_at(arena, log->steps[i]);
		const size_t runs = step_runs->count;

		first_runs[i] = (uint16_t)count;
		memcpy(expanded->nodes + count, step_runs->nodes, COPIED_RUNS * sizeof(cache_ref));
		if (unlikely(runs > COPIED_RUNS))
			memcpy(expanded->nodes + count, step_runs->nodes, runs * sizeof(cache_ref));
		count += runs;
	}
	expanded->count = count;
}

static void expand_stamps(const struct step_log *log, struct expanded_runs *expanded,
			  const uint16_t *first_runs)
{
	struct cycle_stamp *stamp = expanded->stamps;

	for (size_t i = 0, steps = log->cycle_sum ? log->count : 0; i < steps; i++) {
		const struct step_runs *step_runs = step_runs_at(expanded->arena, log->steps[i]);
		const uint64_t cycles = log->cycles[i];

		*stamp = (struct cycle_stamp){ (size_t)first_runs[i] + step_runs->runs_before_timed,
					       step_runs->insns_to_timed, cycles };
		stamp += cycles != 0;
	}
	expanded->stamp_count = (size_t)(stamp - expanded->stamps);
}

static void expand_times(struct step_log *log, struct expanded_runs *expanded,
			 const uint16_t *first_runs)
{
	const size_t marks = log->mark_count, runs = expanded->count;
	const uint64_t before = log->time;
	uint16_t marks_before[STEP_LOG_RUNS + 1];

	if (marks)
		log->time = log->marks[marks - 1].time;
	expanded->times[0] = log->time;
	expanded->time_varies = marks && first_runs[log->marks[marks - 1].step];
	if (!expanded->time_varies)
		return;
	memset(marks_before, 0, runs * sizeof(*marks_before));
	for (size_t i = 0; i < marks; i++)
		marks_before[first_runs[log->marks[i].step]] = (uint16_t)(i + 1);
	for (size_t i = 0, seen = 0; i < runs; i++) {
		seen = MAX(seen, marks_before[i]);
		expanded->times[i] = likely(seen) ? log->marks[seen - 1].time : before;
	}
}

/*
 * Lists runs as items, with their cycle stamps. The last range also takes the stamp of the
 * unfinished run.
 */
static bool list_runs(const struct expanded_runs *expanded, struct item_builder *builder,
		      size_t first, size_t past)
{
	struct decoded_segment *out = builder->out;
	const size_t room = MAX_SEGMENT_ITEMS - MIN(out->items.count, MAX_SEGMENT_ITEMS),
		     count = MIN(past - first, room);
	const uint16_t flags = builder->flags | BT_HAS_TO;
	const size_t stamped = past + (past == expanded->count);
	struct bt_item *item = builder_room(builder, count);
	uint8_t *arena = expanded->arena;

	if (!item || !decoded_reserve(out, &out->stamps, expanded->stamp_count))
		return false;
	for (size_t i = first; i < first + count; i++, item++) {
		__builtin_prefetch(item + ITEMS_AHEAD, 1);
		edge_to_run(node_at(arena, expanded->nodes[i]),
			    node_at(arena, expanded->nodes[i + 1]), expanded->shifts, flags, item);
		item->time = expanded_time(expanded, i);
	}
	for (size_t i = expanded_stamps_before(expanded, first);
	     i < expanded->stamp_count && expanded->stamps[i].item < stamped; i++) {
		struct cycle_stamp *stamp = &out->stamps.items[out->stamps.count++];

		*stamp = expanded->stamps[i];
		stamp->item += out->items.count - first;
	}
	out->items.count += count;
	return count == past - first;
}

/* Appends a part to the last slice's packed runs, and returns the room for its elements. */
static void *reserve_packed(struct decoded_segment *out, enum packed_part part, size_t count,
			    size_t size)
{
	const size_t words = 1 + count * size / sizeof(uint32_t);
	struct packed_header *header;

	if (out->packed.count > MAX_PACKED_WORDS || !decoded_reserve(out, &out->packed, words))
		return NULL;
	header = (struct packed_header *)(out->packed.items + out->packed.count);
	*header = (struct packed_header){ (uint16_t)part, (uint16_t)count };
	out->packed.count += words;
	vec_last(&out->slices)->packed_size += (uint32_t)words;
	return header + 1;
}

static bool append_packed(struct decoded_segment *out, enum packed_part part, const void *elements,
			  size_t count, size_t size)
{
	void *room = reserve_packed(out, part, count, size);

	return room && memcpy(room, elements, count * size);
}

/*
 * Packs the runs that could be split, and lists those before and after. The settler needs to know
 * nothing of the packed runs except the time at which they ended.
 */
static bool list_around_packed(const struct expanded_runs *expanded, struct item_builder *builder,
			       struct cycle_split *split)
{
	struct timed_run *runs;

	if (!list_runs(expanded, builder, 0, split->first) ||
	    !(runs = reserve_packed(builder->out, PACKED_TIMED_RUNS, split->past - split->first,
				    sizeof(*runs))))
		return false;
	cycle_split_fill(split, expanded, runs);
	if (split->has_times) {
		struct bt_item *tick = builder_room(builder, 1);

		if (!tick)
			return false;
		*tick = (struct bt_item){ .time = expanded_time(expanded, split->past - 1),
					  .type = ITEM_CLOCK };
		builder->out->items.count++;
	}
	return list_runs(expanded, builder, split->past, expanded->count);
}

/*
 * Chooses the runs to list for OUTPUT_CALL_COSTS, and returns their number. Besides those that are
 * not filtered out, they are the last run and the runs at which the cycles or the time advance,
 * since the settler shares out what lies between two such runs. `ends` gets the instructions from
 * the start of the log to the end of each chosen run.
 */
static size_t choose_cost_runs(const struct expanded_runs *expanded, uint16_t *chosen,
			       uint32_t *ends)
{
	bool is_needed[STEP_LOG_RUNS + 1];
	uint8_t *arena = expanded->arena;
	uint32_t insns = 0;
	size_t count = 0;

	memset(is_needed, 0, expanded->count + 1);
	for (size_t i = 1; expanded->time_varies && i < expanded->count; i++)
		is_needed[i] = expanded->times[i] != expanded->times[i - 1];
	for (size_t i = 0; i < expanded->stamp_count; i++)
		is_needed[expanded->stamps[i].item] = true;
	is_needed[0] = is_needed[expanded->count - 1] = true;
	for (size_t i = 0, runs = expanded->count; i < runs; i++) {
		const struct block_node *node = node_at(arena, expanded->nodes[i]);

		insns += node->insns;
		chosen[count] = (uint16_t)i;
		ends[count] = insns;
		count += !node->is_filtered_out | is_needed[i];
	}
	return count;
}

static bool list_cost_runs(const struct expanded_runs *expanded, struct item_builder *builder,
			   uint16_t own_flags)
{
	uint16_t chosen[STEP_LOG_RUNS + 1] = { 0 };
	uint32_t ends[1 + STEP_LOG_RUNS + 1] = { 0 };
	const size_t count = choose_cost_runs(expanded, chosen, ends + 1);
	struct decoded_segment *out = builder->out;
	struct bt_item *items = builder_room(builder, count);
	const uint16_t flags = builder->flags | BT_HAS_TO | own_flags;
	uint8_t *arena = expanded->arena;

	if (!items || !decoded_reserve(out, &out->stamps, expanded->stamp_count))
		return false;
	for (size_t i = 0; i < count; i++) {
		__builtin_prefetch(items + i + ITEMS_AHEAD, 1);
		edge_to_run(node_at(arena, expanded->nodes[chosen[i]]),
			    node_at(arena, expanded->nodes[chosen[i] + 1]), expanded->shifts, flags,
			    &items[i]);
		items[i].insns = ends[i + 1] - ends[i];
		items[i].time = expanded_time(expanded, chosen[i]);
	}
	for (size_t i = 0, item = 0; i < expanded->stamp_count; i++) {
		struct cycle_stamp stamp = expanded->stamps[i];

		while (item < count && chosen[item] < stamp.item)
			item++;
		if (item < count)
			stamp.position += items[item].insns -
					  node_at(arena, expanded->nodes[stamp.item])->insns;
		stamp.item = out->items.count + item;
		out->stamps.items[out->stamps.count++] = stamp;
	}
	out->items.count += count;
	return true;
}

/* If all runs of the log have one time and no cycles, sets `time` to that and returns true. */
static bool take_only_time(struct step_log *log)
{
	uint64_t time = log->time;

	if (log->cycle_sum)
		return false;
	for (const struct time_mark *mark = log->marks; mark < log->marks + log->mark_count;
	     mark++) {
		if (mark->step && mark->time != time)
			return false;
		time = mark->time;
	}
	log->time = time;
	return true;
}

static bool list(struct step_log *log, struct item_builder *builder, uint8_t *arena, cache_ref end,
		 bool lost, bool is_packed)
{
	uint16_t first_runs[STEP_LOG_CAPACITY];
	struct cycle_split split;
	struct expanded_runs expanded;

	if (!lost && (log->output == OUTPUT_CALL_COSTS || is_packed) && take_only_time(log))
		return list_kept_runs(log, builder, arena, is_packed ? ITEM_IS_PACKED : 0);
	expanded.arena = arena;
	expanded.shifts = log->shifts;
	expand_runs(log, &expanded, first_runs);
	expanded.nodes[expanded.count] = end;
	expand_stamps(log, &expanded, first_runs);
	if (!log->needs_times)
		log->time = clock_time(&builder->clock);
	expand_times(log, &expanded, first_runs);
	if (!lost && (log->output == OUTPUT_CALL_COSTS || is_packed) && expanded.count)
		return list_cost_runs(&expanded, builder, is_packed ? ITEM_IS_PACKED : 0);
	if (!lost && apportions(log, builder) &&
	    cycle_split_find(&split, &expanded, builder->trace->has_cycles, log->needs_times))
		return list_around_packed(&expanded, builder, &split);
	if (!list_runs(&expanded, builder, 0, expanded.count))
		return false;
	if (lost) {
		vec_last(&builder->out->items)->to = 0;
		vec_last(&builder->out->items)->flags &= (uint16_t)~BT_HAS_TO;
	}
	return true;
}

/* Lists a step's runs that are not filtered out. `*edge` is the log's next unused edge. */
static struct bt_item *filter_step(const struct step_log *log, const struct step_runs *step_runs,
				   uint8_t *arena, const struct run_edge **edge, uint16_t flags,
				   struct bt_item *item)
{
	for (size_t i = 0; i < step_runs->count; i++) {
		const struct block_node *node = node_at(arena, step_runs->nodes[i]);

		if (node->is_filtered_out)
			continue;
		edge_to_run(node,
			    node_at(arena, i < step_runs->fixed_count
						   ? step_runs->nodes[i + 1]
						   : cache_key_ref((*edge)++->to)),
			    log->shifts, flags, item);
		item++->time = log->time;
	}
	return item;
}

static bool filter(struct step_log *log, struct item_builder *builder, uint8_t *arena)
{
	const struct time_mark *mark = log->marks, *past = mark + log->mark_count;
	struct bt_item *item = builder_room(builder, run_count(log) + 1);
	const struct run_edge *edge = log->edges;
	uint16_t kept[STEP_LOG_CAPACITY] = { 0 };
	size_t count = 0;

	if (!item)
		return false;
	for (size_t i = 0, steps = log->count; i < steps; i++) {
		kept[count] = (uint16_t)i;
		count += step_runs_at(arena, log->steps[i])->has_kept_run;
	}
	for (const uint16_t *step = kept; step < kept + count; step++) {
		for (; mark < past && mark->step <= *step; mark++)
			log->time = mark->time;
		item = filter_step(log, step_runs_at(arena, log->steps[*step]), arena, &edge,
				   builder->flags | BT_HAS_TO, item);
	}
	if (log->mark_count)
		log->time = past[-1].time;
	builder->out->items.count = (size_t)(item - builder->out->items.items);
	return true;
}

static bool add_up(const struct step_log *log, struct decoded_segment *out)
{
	struct unlisted_totals *unlisted = &vec_last(&out->slices)->unlisted;

	unlisted->insns += log->work >> WORK_INSNS_SHIFT;
	unlisted->branches += run_count(log);
	unlisted->cycles += log->cycle_sum;
	return log->output == OUTPUT_TOTALS ||
	       (append_packed(out, PACKED_STEPS, log->steps, log->count, sizeof(*log->steps)) &&
		append_packed(out, PACKED_EDGES, log->edges, log->edge_count, sizeof(*log->edges)));
}

bool step_log_flush(struct step_log *log, struct item_builder *builder, uint8_t *arena,
		    cache_ref end, bool lost)
{
	const bool is_inner = summarizes(log, builder) && log->room == STEP_LOG_CAPACITY && !lost;
	bool ok;

	if (!log->count)
		return true;
	if (is_inner && log->output == OUTPUT_CALLS)
		ok = take_only_time(log) ? list_kept_runs(log, builder, arena, 0)
					 : filter(log, builder, arena);
	else if (is_inner && (!log->cycle_sum || log->output == OUTPUT_TOTALS))
		ok = add_up(log, builder->out) && (log->output != OUTPUT_PACKED_CALL_COSTS ||
						   list(log, builder, arena, end, false, true));
	else
		ok = list(log, builder, arena, end, lost, false);
	step_log_reopen(log, builder);
	return ok;
}
