#include "decoder/pt/fast/run_counter.h"

#include "decoder/base/index_sort.h"
#include "decoder/pt/fast/packed_runs.h"
#include "decoder/pt/fast/run_places.h"
#include "decoder/pt/fast/short_runs.h"
#include "decoder/pt/fast/tnt_step.h"

#include <btplug/settle.h>
#include <support/huge_pages.h>

enum {
	FIRST_BITS = 12,
	SPARSE_BITS = 16, /* tables up to this size are kept sparse, to avoid collisions */
	DEFAULT_RUN_LIMIT = 1 << 18,
	PROBE_STRIDE = 37,
	LOOK_AHEAD = 12,
	RUNS_AT_ONCE = 1024,
	CACHED_RUNS = 1 << 15, /* prefetching pays off above this many runs */
};

struct counted_edge {
	uint64_t edge;   /* 0 in a free slot */
	uint64_t detail; /* the comm's number in the upper half, the cycles in the lower */
	uint64_t count;
	uint64_t nanoseconds;
};

struct edge_table {
	struct counted_edge *slots;
	unsigned bits;
	size_t count;
	uint64_t edge_mask; /* clears the target, if targets are ignored */
};

struct run_counter {
	struct run_counter_options options;
	struct cache_generation *generation; /* held; references point into its arena */
	uint8_t *arena;
	struct run_places places;
	/*
	 * One for each CACHE_GRAIN of the arena: a comm's number in the upper half and a count in
	 * the lower. An unused counter is 0.
	 */
	uint64_t *counters;
	VEC(cache_ref) counted_steps;
	struct short_runs short_runs; /* used with cycles, unless there are durations too */
	struct edge_table edges;
	struct map comm_numbers;
	VEC(const char *) comms; /* indexed by a comm's number minus 1 */
	bool failed;
};

/* The cycles of a run that has no timing. No timed run has this value. */
#define UNTIMED UINT32_MAX

static size_t counters_size(const struct cache_generation *generation)
{
	return cache_generation_size(generation) / CACHE_GRAIN * sizeof(uint64_t);
}

static struct edge_table table_new(unsigned bits, uint64_t edge_mask)
{
	return (struct edge_table){ pages_alloc(sizeof(struct counted_edge) << bits), bits, 0,
				    edge_mask };
}

static void table_free(const struct edge_table *table)
{
	pages_free(table->slots, sizeof(struct counted_edge) << table->bits);
}

/* One edge's entries for different cycle counts are adjacent, to spare the cache and the TLB. */
static inline size_t table_place(const struct edge_table *table, uint64_t edge, uint64_t detail)
{
	const uint64_t hash = (edge + detail / TIMED_ESTIMATE) * 0x9e3779b97f4a7c15U;

	return ((hash >> (64 - table->bits)) + detail) % ((size_t)1 << table->bits);
}

static inline struct counted_edge *table_slot(const struct edge_table *table, uint64_t edge,
					      uint64_t detail)
{
	for (size_t i = table_place(table, edge, detail);;
	     i = (i + PROBE_STRIDE) % ((size_t)1 << table->bits)) {
		struct counted_edge *slot = &table->slots[i];

		if (likely(!((slot->edge ^ edge) | (slot->detail ^ detail))) || !slot->edge)
			return slot;
	}
}

struct run_counter *run_counter_new(const struct run_counter_options *options)
{
	struct run_counter *run_counter = calloc(1, sizeof(*run_counter));

	if (!run_counter)
		return NULL;
	run_counter->options = *options;
	if (!options->counter_limit)
		run_counter->options.counter_limit = UINT32_MAX;
	if (!options->run_limit)
		run_counter->options.run_limit = DEFAULT_RUN_LIMIT;
	run_counter->edges =
		table_new(FIRST_BITS, options->ignores_targets ? UINT32_MAX : UINT64_MAX);
	if (run_counter->edges.slots)
		return run_counter;
	free(run_counter);
	return NULL;
}

const struct run_counter_options *run_counter_options(const struct run_counter *run_counter)
{
	return &run_counter->options;
}

static void leave_generation(struct run_counter *run_counter)
{
	if (run_counter->generation)
		pages_free(run_counter->counters, counters_size(run_counter->generation));
	short_runs_free(&run_counter->short_runs);
	run_places_free(&run_counter->places);
	cache_generation_release(run_counter->generation);
	run_counter->generation = NULL;
}

void run_counter_free(struct run_counter *run_counter)
{
	if (!run_counter)
		return;
	leave_generation(run_counter);
	vec_free(&run_counter->counted_steps);
	table_free(&run_counter->edges);
	map_free(&run_counter->comm_numbers);
	vec_free(&run_counter->comms);
	free(run_counter);
}

/* Returns the comm's number in a counter or in an edge's detail. */
static uint32_t comm_of(uint64_t word)
{
	return (uint32_t)(word >> 32);
}

static void hand_out(struct run_counter *run_counter, const struct counted_edge *slot)
{
	const struct run_counter_options *options = &run_counter->options;
	const struct block_node *node = node_at(run_counter->arena, (cache_ref)slot->edge);
	const struct block_node *to = node_at(run_counter->arena, (cache_ref)(slot->edge >> 32));
	const struct run_place *place = run_places_find(&run_counter->places, node, to);
	const uint32_t cycles = (uint32_t)slot->detail;
	struct counted_run counted;
	struct bt_item *run = &counted.run;

	run_counter->failed |= !place;
	if (!place)
		return;
	counted.space = place->space;
	counted.comm = run_counter->comms.items[comm_of(slot->detail) - 1];
	counted.count = slot->count;
	counted.nanoseconds = slot->nanoseconds;
	node_to_run(node, place->from_shift, to->start + place->to_shift,
		    code_key_is_32bit(node->code) ? BT_HAS_TO | BT_32BIT : BT_HAS_TO, run);
	if (cycles != UNTIMED && options->has_cycles) {
		run->flags |= cycles & TIMED_ESTIMATE ? BT_HAS_CYCLES | BT_CYCLES_ESTIMATED
						      : BT_HAS_CYCLES;
		run->cycles = cycles & ~TIMED_ESTIMATE;
		run->cycle_insns = run->insns;
	}
	if (cycles != UNTIMED && options->has_durations)
		run->flags |= BT_HAS_DURATION;
	run_counter->failed |= !options->take(options->context, &counted);
}

/* Empties the table in order of address, which suits a profile's lookup caches best. */
static void flush_edges(struct run_counter *run_counter)
{
	struct edge_table *table = &run_counter->edges;
	VEC(struct sort_entry) order = { 0 };
	bool ok = vec_reserve(&order, table->count + 1);

	for (size_t i = 0; ok && order.count < table->count; i++) {
		order.items[order.count] =
			(struct sort_entry){ (cache_ref)table->slots[i].edge, i };
		order.count += table->slots[i].edge != 0;
	}
	vec_each(item, &order)
		item->number = node_at(run_counter->arena, (cache_ref)item->number)->start;
	run_counter->failed |= !ok || !index_sort(order.items, order.count);
	for (size_t i = 0; i < order.count; i++) {
		const struct counted_edge *ahead =
			&table->slots[order.items[MIN(i + LOOK_AHEAD / 2, order.count - 1)].index];

		__builtin_prefetch(
			&table->slots[order.items[MIN(i + LOOK_AHEAD, order.count - 1)].index]);
		__builtin_prefetch(run_counter->arena + (cache_ref)ahead->edge);
		__builtin_prefetch(run_counter->arena + (ahead->edge >> 32));
		hand_out(run_counter, &table->slots[order.items[i].index]);
	}
	vec_free(&order);
	if (table->count)
		memset(table->slots, 0, sizeof(*table->slots) << table->bits);
	table->count = 0;
}

/* Enlarges the table, or else empties it. */
static void make_room(struct run_counter *run_counter)
{
	struct edge_table *table = &run_counter->edges, grown = { 0 };

	if (table->count < run_counter->options.run_limit)
		grown = table_new(table->bits + (table->bits <= SPARSE_BITS ? 2 : 1),
				  table->edge_mask);
	if (!grown.slots) {
		flush_edges(run_counter);
		return;
	}
	for (size_t i = 0; i < (size_t)1 << table->bits; i++)
		if (table->slots[i].edge)
			*table_slot(&grown, table->slots[i].edge, table->slots[i].detail) =
				table->slots[i];
	grown.count = table->count;
	table_free(table);
	*table = grown;
}

static struct counted_edge *add_edge(struct run_counter *run_counter, uint64_t edge,
				     uint64_t detail)
{
	struct edge_table *table = &run_counter->edges;
	struct counted_edge *slot;

	if (table->count >= run_counter->options.run_limit ||
	    table->count >= ((size_t)1 << table->bits) / (table->bits <= SPARSE_BITS ? 8 : 2))
		make_room(run_counter);
	slot = table_slot(table, edge, detail);
	slot->edge = edge;
	slot->detail = detail;
	table->count++;
	return slot;
}

static inline uint64_t edge_word(const struct edge_table *table, struct run_edge edge)
{
	return ((uint64_t)edge.to << 32 | edge.from) & table->edge_mask;
}

static inline uint64_t detail_of(uint32_t comm, uint32_t cycles)
{
	return (uint64_t)comm << 32 | cycles;
}

/*
 * Finds or adds an edge's slot. `table` is a local copy, which the compiler can keep in registers.
 */
static inline struct counted_edge *counted(struct run_counter *run_counter,
					   struct edge_table *table, struct run_edge edge,
					   uint64_t detail)
{
	struct counted_edge *slot = table_slot(table, edge_word(table, edge), detail);

	if (unlikely(!slot->edge)) {
		slot = add_edge(run_counter, edge_word(table, edge), detail);
		*table = run_counter->edges;
	}
	return slot;
}

/* If targets are ignored, a step's counter also covers the run whose target varies. */
static size_t counted_runs(const struct run_counter *run_counter, const struct step_runs *step_runs)
{
	return run_counter->options.ignores_targets ? step_runs->count : step_runs->fixed_count;
}

static void flush_counter(struct run_counter *run_counter, cache_ref ref)
{
	const struct step_runs *step_runs = step_runs_at(run_counter->arena, ref);
	const uint64_t counter = run_counter->counters[ref / CACHE_GRAIN];
	struct edge_table table = run_counter->edges;

	for (size_t i = 0; i < counted_runs(run_counter, step_runs); i++)
		counted(run_counter, &table,
			(struct run_edge){ step_runs->nodes[i], step_runs->nodes[i + 1] },
			detail_of(comm_of(counter), UNTIMED))
			->count += (uint32_t)counter;
}

static void count_steps(struct run_counter *run_counter, const cache_ref *refs, size_t count,
			uint32_t comm)
{
	const uint64_t limit = run_counter->options.counter_limit, zero = detail_of(comm, 0);
	uint64_t *counters = run_counter->counters;

	for (size_t i = 0; i < count; i++) {
		uint64_t *counter = &counters[refs[i] / CACHE_GRAIN];

		/* One comparison checks that the counter is in use, for this comm, and not full. */
		if (likely(*counter - zero < limit)) {
			++*counter;
			continue;
		}
		if (*counter)
			flush_counter(run_counter, refs[i]);
		else
			run_counter->failed |= !vec_push(&run_counter->counted_steps, refs[i]);
		*counter = zero + 1;
	}
}

static inline void look_ahead(const struct edge_table *table, struct run_edge edge, uint64_t detail)
{
	__builtin_prefetch(&table->slots[table_place(table, edge_word(table, edge), detail)]);
}

/* Returns how many of `count` edges should prefetch a later one. */
static size_t looking_ahead(const struct edge_table *table, size_t count)
{
	return table->count > CACHED_RUNS ? count - MIN(count, LOOK_AHEAD) : 0;
}

static inline struct run_edge edge_of_keys(struct run_edge keys)
{
	return (struct run_edge){ cache_key_ref(keys.from), cache_key_ref(keys.to) };
}

static void count_edges(struct run_counter *run_counter, const struct run_edge *edges, size_t count,
			uint32_t comm)
{
	const uint64_t detail = detail_of(comm, UNTIMED);
	struct edge_table table = run_counter->edges;

	for (size_t i = 0, looking = looking_ahead(&table, count); i < count; i++) {
		if (i < looking)
			look_ahead(&table, edge_of_keys(edges[i + LOOK_AHEAD]), detail);
		counted(run_counter, &table, edge_of_keys(edges[i]), detail)->count++;
	}
}

static void count_timed_runs(struct run_counter *run_counter, const struct timed_run *runs,
			     size_t count, uint32_t comm)
{
	const bool has_durations = run_counter->options.has_durations;
	struct edge_table table = run_counter->edges;

	for (size_t i = 0, looking = looking_ahead(&table, count); i < count; i++) {
		struct counted_edge *slot;

		if (i < looking)
			look_ahead(&table, runs[i + LOOK_AHEAD].edge,
				   detail_of(comm, runs[i + LOOK_AHEAD].cycles));
		slot = counted(run_counter, &table, runs[i].edge, detail_of(comm, runs[i].cycles));
		slot->count++;
		if (has_durations)
			slot->nanoseconds += runs[i].duration;
	}
}

static void take_short_runs(void *context, struct timed_run run, uint32_t comm, uint64_t count)
{
	struct run_counter *run_counter = context;

	hand_out(run_counter,
		 &(struct counted_edge){ edge_word(&run_counter->edges, run.edge),
					 detail_of(comm, run.cycles), .count = count });
}

static void count_short_runs_first(struct run_counter *run_counter, const struct timed_run *runs,
				   size_t count, uint32_t comm)
{
	struct timed_run rest[RUNS_AT_ONCE];

	for (size_t at = 0; at < count; at += RUNS_AT_ONCE)
		count_timed_runs(run_counter, rest,
				 short_runs_add(&run_counter->short_runs, runs + at,
						MIN(count - at, RUNS_AT_ONCE), comm, rest),
				 comm);
}

bool run_counter_flush(struct run_counter *run_counter)
{
	const cache_ref *refs = run_counter->counted_steps.items;

	for (size_t i = 0, count = run_counter->counted_steps.count; i < count; i++) {
		const struct step_runs *ahead =
			step_runs_at(run_counter->arena, refs[MIN(i + LOOK_AHEAD, count - 1)]);

		for (size_t j = 0; j < counted_runs(run_counter, ahead); j++)
			look_ahead(&run_counter->edges,
				   (struct run_edge){ ahead->nodes[j], ahead->nodes[j + 1] },
				   detail_of(comm_of(run_counter->counters[refs[i] / CACHE_GRAIN]),
					     UNTIMED));
		flush_counter(run_counter, refs[i]);
	}
	run_counter->counted_steps.count = 0;
	short_runs_flush(&run_counter->short_runs);
	flush_edges(run_counter);
	leave_generation(run_counter);
	return !run_counter->failed;
}

static bool enter_generation(struct run_counter *run_counter, struct cache_generation *generation)
{
	if (!run_counter_flush(run_counter) ||
	    !(run_counter->counters = pages_reserve(counters_size(generation))))
		return false;
	run_counter->generation = cache_generation_hold(generation);
	run_counter->arena = cache_generation_arena(generation);
	run_counter->short_runs =
		(struct short_runs){ take_short_runs, run_counter,
				     .ignores_targets = run_counter->options.ignores_targets };
	return !run_counter->options.has_cycles || run_counter->options.has_durations ||
	       short_runs_begin(&run_counter->short_runs, generation);
}

/* Returns a comm's number, which starts at 1, or 0 on allocation failure. */
static uint32_t comm_number(struct run_counter *run_counter, const char *comm)
{
	const uint64_t known = map_get(&run_counter->comm_numbers, (uintptr_t)comm, 0);

	if (known)
		return (uint32_t)known;
	return vec_push(&run_counter->comms, comm) &&
			       map_put(&run_counter->comm_numbers, (uintptr_t)comm, 0,
				       run_counter->comms.count)
		       ? (uint32_t)run_counter->comms.count
		       : 0;
}

/* Returns where the next part begins. */
static const void *count_part(struct run_counter *run_counter, const struct packed_header *header,
			      uint32_t comm)
{
	const void *elements = header + 1;

	switch (header->part) {
	case PACKED_STEPS:
		count_steps(run_counter, elements, header->count, comm);
		return (const cache_ref *)elements + header->count;
	case PACKED_EDGES:
		if (!run_counter->options.ignores_targets)
			count_edges(run_counter, elements, header->count, comm);
		return (const struct run_edge *)elements + header->count;
	default:
		if (run_counter->short_runs.count)
			count_short_runs_first(run_counter, elements, header->count, comm);
		else
			count_timed_runs(run_counter, elements, header->count, comm);
		return (const struct timed_run *)elements + header->count;
	}
}

bool run_counter_add(struct run_counter *run_counter, const struct packed_runs *packed,
		     const struct bt_space *space, const char *comm)
{
	const uint32_t number = comm_number(run_counter, comm);

	if (!number ||
	    (packed->generation != run_counter->generation &&
	     !enter_generation(run_counter, packed->generation)) ||
	    !run_places_add_space(&run_counter->places, cache_generation_texts(packed->generation),
				  space))
		return false;
	for (const void *part = packed->words; part != packed->words + packed->size;)
		part = count_part(run_counter, part, number);
	return !run_counter->failed;
}
