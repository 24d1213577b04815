#include "decoder/pt/fast/short_runs.h"

#include <support/huge_pages.h>

enum {
	BINS = 26,
	MAX_COUNTED_NODES = 1 << 19,
	LOOK_AHEAD = 12,
};

struct node_counters {
	struct run_edge edge;
	uint32_t comm;
	uint16_t bins[BINS]; /* by twice the cycles, plus 1 for an estimate */
};

_Static_assert(sizeof(struct node_counters) == CACHE_LINE, "a node's counters are one cache line");

bool short_runs_begin(struct short_runs *table, const struct cache_generation *generation)
{
	table->node_limit = cache_generation_size(generation) / CACHE_LINE;
	table->numbers = pages_reserve(table->node_limit * sizeof(*table->numbers));
	table->counters = pages_reserve(MAX_COUNTED_NODES * sizeof(*table->counters));
	if (!table->numbers || !table->counters)
		return false;
	table->count = 1;
	return true;
}

static void hand_out(const struct short_runs *table, const struct node_counters *node, uint32_t bin,
		     uint64_t count)
{
	table->take(table->context,
		    (struct timed_run){ node->edge, .cycles = bin / 2 | bin % 2 * TIMED_ESTIMATE },
		    node->comm, count);
}

size_t short_runs_add(struct short_runs *table, const struct timed_run *runs, size_t count,
		      uint32_t comm, struct timed_run *rest)
{
	const cache_ref target_mask = table->ignores_targets ? 0 : UINT32_MAX;
	struct node_counters *counters = table->counters;
	uint32_t *numbers = table->numbers;
	size_t left = 0;

	for (size_t i = 0; i < count; i++) {
		const struct run_edge edge = { runs[i].edge.from, runs[i].edge.to & target_mask };
		const uint32_t bin = runs[i].cycles * 2 | runs[i].cycles / TIMED_ESTIMATE;
		uint32_t *number = &numbers[edge.from / CACHE_LINE];
		struct node_counters *node;

		__builtin_prefetch(
			&counters[numbers[runs[MIN(i + LOOK_AHEAD, count - 1)].edge.from /
					  CACHE_LINE]]);
		if (unlikely(!*number) && table->count < MAX_COUNTED_NODES) {
			*number = table->count++;
			counters[*number] = (struct node_counters){ edge, .comm = comm };
		}
		node = &counters[*number];
		if (unlikely((bin >= BINS) | (node->edge.to != edge.to) | (node->comm != comm)))
			rest[left++] = runs[i];
		else if (unlikely(!++node->bins[bin]))
			hand_out(table, node, bin, UINT16_MAX + 1);
	}
	return left;
}

void short_runs_flush(const struct short_runs *table)
{
	for (uint32_t i = 1; i < table->count; i++)
		for (uint32_t bin = 0; bin < BINS; bin++)
			if (table->counters[i].bins[bin])
				hand_out(table, &table->counters[i], bin,
					 table->counters[i].bins[bin]);
}

void short_runs_free(struct short_runs *table)
{
	pages_free(table->numbers, table->node_limit * sizeof(*table->numbers));
	pages_free(table->counters, MAX_COUNTED_NODES * sizeof(*table->counters));
	table->numbers = NULL;
	table->counters = NULL;
	table->count = 0;
}
