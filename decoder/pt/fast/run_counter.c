#include "decoder/pt/fast/run_counter.h"

#include "decoder/base/index_sort.h"
#include "decoder/pt/fast/packed_runs.h"
#include "decoder/pt/fast/tnt_step.h"

#include <btplug/settle.h>
#include <support/huge_pages.h>

enum {
	FIRST_BITS = 12,
	SPARSE_BITS = 16, /* up to here a collision costs more than the cache that it saves */
	USUAL_RUN_LIMIT = 1 << 18,
	PROBE_STRIDE = 37,
	LOOK_AHEAD = 12,
	CACHED_RUNS = 1 << 15, /* more than these are worth prefetching */
};

struct counted_hop {
	uint64_t hop;    /* 0 in a free slot */
	uint64_t detail; /* the comm, and below it the cycles */
	uint64_t count;
	uint64_t nanoseconds;
};

struct hop_table {
	struct counted_hop *slots;
	unsigned bits;
	size_t count;
	uint64_t hop_mask; /* what counts of a hop */
};

struct census {
	struct census_options options;
	struct memo_store *store; /* held; what the references are of */
	uint8_t *arena;
	/* One for each grain of the arena: a comm, 0 before its first use, and below it a count. */
	uint64_t *counters;
	VEC(memo_ref) counted_courses;
	struct hop_table hops;
	struct map comm_numbers;
	VEC(const char *) comms; /* by number less 1 */
	bool failed;
};

/* Its cycles are those of no timed run. */
#define UNTIMED UINT32_MAX

static size_t counters_size(const struct memo_store *store)
{
	return memo_store_size(store) / MEMO_GRAIN * sizeof(uint64_t);
}

static struct hop_table table_new(unsigned bits, uint64_t hop_mask)
{
	return (struct hop_table){ pages_alloc(sizeof(struct counted_hop) << bits), bits, 0,
				   hop_mask };
}

static void table_free(const struct hop_table *table)
{
	pages_free(table->slots, sizeof(struct counted_hop) << table->bits);
}

/* A hop's different cycles lie side by side, which spares the cache and the TLB. */
static inline size_t table_place(const struct hop_table *table, uint64_t hop, uint64_t detail)
{
	const uint64_t hash = (hop + detail / TIMED_ESTIMATE) * 0x9e3779b97f4a7c15U;

	return ((hash >> (64 - table->bits)) + detail) % ((size_t)1 << table->bits);
}

static inline struct counted_hop *table_slot(const struct hop_table *table, uint64_t hop,
					     uint64_t detail)
{
	for (size_t i = table_place(table, hop, detail);;
	     i = (i + PROBE_STRIDE) % ((size_t)1 << table->bits)) {
		struct counted_hop *slot = &table->slots[i];

		if (likely(!((slot->hop ^ hop) | (slot->detail ^ detail))) || !slot->hop)
			return slot;
	}
}

struct census *census_new(const struct census_options *options)
{
	struct census *census = calloc(1, sizeof(*census));

	if (!census)
		return NULL;
	census->options = *options;
	if (!options->counter_limit)
		census->options.counter_limit = UINT32_MAX;
	if (!options->run_limit)
		census->options.run_limit = USUAL_RUN_LIMIT;
	census->hops = table_new(FIRST_BITS, options->ignores_targets ? UINT32_MAX : UINT64_MAX);
	if (census->hops.slots)
		return census;
	free(census);
	return NULL;
}

const struct census_options *census_options(const struct census *census)
{
	return &census->options;
}

static void leave_store(struct census *census)
{
	if (census->store)
		pages_free(census->counters, counters_size(census->store));
	memo_store_release(census->store);
	census->store = NULL;
}

void census_free(struct census *census)
{
	if (!census)
		return;
	leave_store(census);
	vec_free(&census->counted_courses);
	table_free(&census->hops);
	map_free(&census->comm_numbers);
	vec_free(&census->comms);
	free(census);
}

/* Of a counter, or a hop's detail. */
static uint32_t comm_of(uint64_t word)
{
	return (uint32_t)(word >> 32);
}

static void hand_out(struct census *census, const struct counted_hop *slot)
{
	const struct census_options *options = &census->options;
	const struct node *node = node_at(census->arena, (memo_ref)slot->hop);
	const uint32_t cycles = (uint32_t)slot->detail;
	struct counted_run counted;
	struct bt_item *run = &counted.run;

	counted.space = code_key_space(node->code);
	counted.comm = census->comms.items[comm_of(slot->detail) - 1];
	counted.count = slot->count;
	counted.nanoseconds = slot->nanoseconds;
	node_to_run(node, node_at(census->arena, (memo_ref)(slot->hop >> 32))->start,
		    node->code & 1 ? BT_HAS_TO | BT_32BIT : BT_HAS_TO, run);
	if (cycles != UNTIMED && options->has_cycles) {
		run->flags |= cycles & TIMED_ESTIMATE ? BT_HAS_CYCLES | BT_CYCLES_ESTIMATED
						      : BT_HAS_CYCLES;
		run->cycles = cycles & ~TIMED_ESTIMATE;
		run->cycle_insns = run->insns;
	}
	if (cycles != UNTIMED && options->has_durations)
		run->flags |= BT_HAS_DURATION;
	census->failed |= !options->take(options->context, &counted);
}

/* By address, which is the order that a profile's caches do best with. */
static void flush_hops(struct census *census)
{
	struct hop_table *table = &census->hops;
	VEC(struct ordered) order = { 0 };
	bool ok = vec_reserve(&order, table->count + 1);

	for (size_t i = 0; ok && order.count < table->count; i++) {
		order.items[order.count] = (struct ordered){ (memo_ref)table->slots[i].hop, i };
		order.count += table->slots[i].hop != 0;
	}
	vec_each(item, &order)
		item->number = node_at(census->arena, (memo_ref)item->number)->start;
	census->failed |= !ok || !order_by_number(order.items, order.count);
	for (size_t i = 0; i < order.count; i++) {
		const struct counted_hop *ahead =
			&table->slots[order.items[MIN(i + LOOK_AHEAD / 2, order.count - 1)].index];

		__builtin_prefetch(
			&table->slots[order.items[MIN(i + LOOK_AHEAD, order.count - 1)].index]);
		__builtin_prefetch(census->arena + (memo_ref)ahead->hop);
		__builtin_prefetch(census->arena + (ahead->hop >> 32));
		hand_out(census, &table->slots[order.items[i].index]);
	}
	vec_free(&order);
	if (table->count)
		memset(table->slots, 0, sizeof(*table->slots) << table->bits);
	table->count = 0;
}

/* Enlarges the table, or else empties it. */
static void make_room(struct census *census)
{
	struct hop_table *table = &census->hops, grown = { 0 };

	if (table->count < census->options.run_limit)
		grown = table_new(table->bits + (table->bits <= SPARSE_BITS ? 2 : 1),
				  table->hop_mask);
	if (!grown.slots) {
		flush_hops(census);
		return;
	}
	for (size_t i = 0; i < (size_t)1 << table->bits; i++)
		if (table->slots[i].hop)
			*table_slot(&grown, table->slots[i].hop, table->slots[i].detail) =
				table->slots[i];
	grown.count = table->count;
	table_free(table);
	*table = grown;
}

static struct counted_hop *add_hop(struct census *census, uint64_t hop, uint64_t detail)
{
	struct hop_table *table = &census->hops;
	struct counted_hop *slot;

	if (table->count >= census->options.run_limit ||
	    table->count >= ((size_t)1 << table->bits) / (table->bits <= SPARSE_BITS ? 8 : 2))
		make_room(census);
	slot = table_slot(table, hop, detail);
	slot->hop = hop;
	slot->detail = detail;
	table->count++;
	return slot;
}

static inline uint64_t hop_word(const struct hop_table *table, struct hop hop)
{
	return ((uint64_t)hop.to << 32 | hop.from) & table->hop_mask;
}

static inline uint64_t detail_of(uint32_t comm, uint32_t cycles)
{
	return (uint64_t)comm << 32 | cycles;
}

/* `table` is a copy of the census's, which the compiler can keep in registers. */
static inline struct counted_hop *counted(struct census *census, struct hop_table *table,
					  struct hop hop, uint64_t detail)
{
	struct counted_hop *slot = table_slot(table, hop_word(table, hop), detail);

	if (unlikely(!slot->hop)) {
		slot = add_hop(census, hop_word(table, hop), detail);
		*table = census->hops;
	}
	return slot;
}

/* If targets do not matter, a course can count the run whose target varies too. */
static size_t counted_runs(const struct census *census, const struct course *course)
{
	return census->options.ignores_targets ? course->runs : course->fixed_runs;
}

static void flush_counter(struct census *census, memo_ref ref)
{
	const struct course *course = course_at(census->arena, ref);
	const uint64_t counter = census->counters[ref / MEMO_GRAIN];
	struct hop_table table = census->hops;

	for (size_t i = 0; i < counted_runs(census, course); i++)
		counted(census, &table, (struct hop){ course->nodes[i], course->nodes[i + 1] },
			detail_of(comm_of(counter), UNTIMED))
			->count += (uint32_t)counter;
}

static void count_courses(struct census *census, const memo_ref *refs, size_t count, uint32_t comm)
{
	const uint64_t limit = census->options.counter_limit, zero = detail_of(comm, 0);
	uint64_t *counters = census->counters;

	for (size_t i = 0; i < count; i++) {
		uint64_t *counter = &counters[refs[i] / MEMO_GRAIN];

		/* It is in use, for this comm, and not full. */
		if (likely(*counter - zero < limit)) {
			++*counter;
			continue;
		}
		if (*counter)
			flush_counter(census, refs[i]);
		else
			census->failed |= !vec_push(&census->counted_courses, refs[i]);
		*counter = zero + 1;
	}
}

static inline void look_ahead(const struct hop_table *table, struct hop hop, uint64_t detail)
{
	__builtin_prefetch(&table->slots[table_place(table, hop_word(table, hop), detail)]);
}

/* How many of some hops are to prefetch a later one. */
static size_t looking_ahead(const struct hop_table *table, size_t count)
{
	return table->count > CACHED_RUNS ? count - MIN(count, LOOK_AHEAD) : 0;
}

static inline struct hop hop_of_keys(struct hop keys)
{
	return (struct hop){ memo_key_ref(keys.from), memo_key_ref(keys.to) };
}

static void count_hops(struct census *census, const struct hop *hops, size_t count, uint32_t comm)
{
	const uint64_t detail = detail_of(comm, UNTIMED);
	struct hop_table table = census->hops;

	for (size_t i = 0, looking = looking_ahead(&table, count); i < count; i++) {
		if (i < looking)
			look_ahead(&table, hop_of_keys(hops[i + LOOK_AHEAD]), detail);
		counted(census, &table, hop_of_keys(hops[i]), detail)->count++;
	}
}

static void count_timed_runs(struct census *census, const struct timed_run *runs, size_t count,
			     uint32_t comm)
{
	const bool has_durations = census->options.has_durations;
	struct hop_table table = census->hops;

	for (size_t i = 0, looking = looking_ahead(&table, count); i < count; i++) {
		struct counted_hop *slot;

		if (i < looking)
			look_ahead(&table, runs[i + LOOK_AHEAD].hop,
				   detail_of(comm, runs[i + LOOK_AHEAD].cycles));
		slot = counted(census, &table, runs[i].hop, detail_of(comm, runs[i].cycles));
		slot->count++;
		if (has_durations)
			slot->nanoseconds += runs[i].duration;
	}
}

bool census_flush(struct census *census)
{
	const memo_ref *refs = census->counted_courses.items;

	for (size_t i = 0, count = census->counted_courses.count; i < count; i++) {
		const struct course *ahead =
			course_at(census->arena, refs[MIN(i + LOOK_AHEAD, count - 1)]);

		for (size_t j = 0; j < counted_runs(census, ahead); j++)
			look_ahead(&census->hops,
				   (struct hop){ ahead->nodes[j], ahead->nodes[j + 1] },
				   detail_of(comm_of(census->counters[refs[i] / MEMO_GRAIN]),
					     UNTIMED));
		flush_counter(census, refs[i]);
	}
	census->counted_courses.count = 0;
	flush_hops(census);
	leave_store(census);
	return !census->failed;
}

static bool enter_store(struct census *census, struct memo_store *store)
{
	if (!census_flush(census) || !(census->counters = pages_reserve(counters_size(store))))
		return false;
	census->store = memo_store_hold(store);
	census->arena = memo_store_arena(store);
	return true;
}

/* 0 if memory is short. */
static uint32_t comm_number(struct census *census, const char *comm)
{
	const uint64_t known = map_get(&census->comm_numbers, (uintptr_t)comm, 0);

	if (known)
		return (uint32_t)known;
	return vec_push(&census->comms, comm) && map_put(&census->comm_numbers, (uintptr_t)comm, 0,
							 census->comms.count)
		       ? (uint32_t)census->comms.count
		       : 0;
}

/* Returns where the next part begins. */
static const void *count_part(struct census *census, const struct brief_header *header,
			      uint32_t comm)
{
	const void *elements = header + 1;

	switch (header->part) {
	case BRIEF_COURSES:
		count_courses(census, elements, header->count, comm);
		return (const memo_ref *)elements + header->count;
	case BRIEF_HOPS:
		if (!census->options.ignores_targets)
			count_hops(census, elements, header->count, comm);
		return (const struct hop *)elements + header->count;
	default:
		count_timed_runs(census, elements, header->count, comm);
		return (const struct timed_run *)elements + header->count;
	}
}

bool census_add(struct census *census, const struct brief *brief, const char *comm)
{
	const uint32_t number = comm_number(census, comm);

	if (!number || (brief->store != census->store && !enter_store(census, brief->store)))
		return false;
	for (const void *part = brief->words; part != brief->words + brief->size;)
		part = count_part(census, part, number);
	return !census->failed;
}
