#include "decoder/pt/fast/kept_runs.h"

enum {
	ITEMS_AHEAD = 24, /* the prefetch distance; another core was the last to read this memory */
	ROOM = STEP_LOG_RUNS + MAX_STEP_RUNS,
};

struct chosen_runs {
	struct kept_run runs[ROOM];
	uint32_t ends[1 + ROOM]; /* 0, then the log's instructions up to the end of each run */
};

/* How far the steps have been read. It is passed by value, so that it stays in registers. */
struct progress {
	size_t count;
	uint32_t insns;
};

static struct progress choose_slowly(struct chosen_runs *chosen, struct progress at, uint8_t *arena,
				     cache_ref step, bool takes_all)
{
	const struct step_runs *step_runs = step_runs_at(arena, step);

	for (size_t i = 0; i < step_runs->count; i++) {
		const struct block_node *node = node_at(arena, step_runs->nodes[i]);

		at.insns += node->insns;
		chosen->runs[at.count] = step_kept_run(step_runs, i);
		chosen->ends[1 + at.count] = at.insns;
		at.count += takes_all | !node->is_filtered_out;
	}
	return at;
}

/* All of a summary is copied, since a loop of the exact length would be mispredicted. */
static struct progress choose(struct chosen_runs *chosen, struct progress at, uint8_t *arena,
			      const cache_ref *step, const cache_ref *end)
{
	for (; step < end; step++) {
		const struct step_summary *summary = step_summary_at(arena, *step);
		const uint32_t count = summary->count, insns = summary->insns;

		if (unlikely(count > SUMMARY_RUNS)) {
			at = choose_slowly(chosen, at, arena, *step, false);
			continue;
		}
		memcpy(&chosen->runs[at.count], summary->runs, sizeof(summary->runs));
#pragma GCC unroll 4
		for (size_t i = 0; i < SUMMARY_RUNS; i++)
			chosen->ends[1 + at.count + i] = at.insns + summary->ends[i];
		at.count += count;
		at.insns += insns;
	}
	return at;
}

/* The last run is always listed, so that it can take the instructions that were left out. */
static size_t choose_with_costs(struct chosen_runs *chosen, const struct step_log *log,
				uint8_t *arena)
{
	const cache_ref *first = log->steps, *last = first + log->count - 1;
	struct progress at = { 0 };

	while (first < last && !step_runs_at(arena, *last)->count)
		last--;
	/* The time may have advanced just before the log, and the first run has to show that. */
	while (first < last && !at.count)
		at = choose_slowly(chosen, at, arena, *first++, true);
	at = choose(chosen, at, arena, first, last);
	return choose_slowly(chosen, at, arena, *last, true).count;
}

bool list_kept_runs(const struct step_log *log, struct item_builder *builder, uint8_t *arena,
		    uint16_t flags)
{
	const bool has_costs = output_has_call_costs(log->output);
	const size_t last_edge = STEP_LOG_CAPACITY - 1;
	const uint64_t time = log->time, *shifts = log->shifts;
	struct chosen_runs chosen;
	const size_t count = has_costs ? choose_with_costs(&chosen, log, arena)
				       : choose(&chosen, (struct progress){ 0 }, arena, log->steps,
						log->steps + log->count)
						 .count;
	struct bt_item *items = builder_room(builder, count + 1);

	if (!items)
		return false;
	flags |= builder->flags | BT_HAS_TO;
	chosen.ends[0] = 0;
	for (size_t i = 0, edge = 0; i < count; i++) {
		const struct kept_run run = chosen.runs[i];
		const cache_ref logged = cache_key_ref(log->edges[edge & last_edge].to);

		__builtin_prefetch(items + i + ITEMS_AHEAD, 1);
		/* A branch on whether the target varies would often be mispredicted. */
		edge_to_run(node_at(arena, run.node),
			    node_at(arena, run.target | (logged & -(cache_ref)!run.target)), shifts,
			    flags, &items[i]);
		edge += !run.target;
		items[i].time = time;
		if (has_costs)
			items[i].insns = chosen.ends[i + 1] - chosen.ends[i];
	}
	if (count && item_is_packed(items))
		items->cycle_tail = (uint32_t)count - 1;
	builder->out->items.count += count;
	return true;
}
