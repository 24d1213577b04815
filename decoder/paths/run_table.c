#include "decoder/paths/run_table.h"

#include "decoder/callstack/idiom.h"
#include "decoder/profile/cfg.h"

#include <support/huge_pages.h>

enum {
	FIRST_CAPACITY = 256,
	SLOTS_PER_RECORD = 8, /* a second probe is usually mispredicted */
};

static void place(const struct run_table *table, size_t index)
{
	const struct known_run *run = run_table_record(table, index);
	size_t i = run_hash(run->space, run->start, run->from, run->to);

	while (table->slots[i & table->mask])
		i++;
	table->slots[i & table->mask] = (uint32_t)index;
}

static void free_pages(const struct run_table *table)
{
	pages_free(table->records, table->capacity * table->record_size);
	pages_free(table->slots, (table->mask + 1) * sizeof(*table->slots));
}

static bool resize(struct run_table *table, size_t capacity)
{
	struct run_table grown = *table;

	if (capacity > UINT32_MAX)
		return false;
	grown.capacity = capacity;
	grown.mask = capacity * SLOTS_PER_RECORD - 1;
	grown.records = pages_alloc(capacity * table->record_size);
	grown.slots = pages_alloc((grown.mask + 1) * sizeof(*grown.slots));
	if (!grown.records || !grown.slots) {
		free_pages(&grown);
		return false;
	}
	if (table->records)
		memcpy(grown.records, table->records, table->count * table->record_size);
	free_pages(table);
	*table = grown;
	for (size_t i = table->reserved; i < table->count; i++)
		place(table, i);
	return true;
}

bool run_table_init(struct run_table *table)
{
	if (!resize(table, FIRST_CAPACITY))
		return false;
	run_table_clear(table, 1);
	return true;
}

void run_table_clear(struct run_table *table, size_t reserved)
{
	memset(table->records, 0, table->count * table->record_size);
	memset(table->slots, 0, (table->mask + 1) * sizeof(*table->slots));
	for (size_t i = 0; i < reserved; i++)
		((struct known_run *)run_table_record(table, i))->kind = UINT8_MAX;
	table->count = table->reserved = reserved;
}

void run_table_free(struct run_table *table)
{
	free_pages(table);
}

/* A return's effect depends on the stack, and so needs no look at the code. */
static enum stack_effect effect_of(const struct bt_space *space, const struct bt_item *run)
{
	struct known_edge known;

	if (!bt_item_has(run, BT_HAS_TO))
		return EFFECT_OTHER;
	if (run->kind == BT_KIND_RET)
		return EFFECT_RETURN;
	if (!is_jump(run->kind) && !is_call(run->kind))
		return EFFECT_OTHER;
	known = edge_examine(space, run);
	if (known.idiom || known.edge == EDGE_SETJMP)
		return EFFECT_OTHER;
	if (is_call(run->kind))
		return EFFECT_CALL;
	if (known.edge == EDGE_ENTRY)
		return EFFECT_TAIL_CALL;
	return known.edge == EDGE_LOCAL ? EFFECT_LOCAL_JUMP : EFFECT_OTHER;
}

static uint32_t add(struct run_table *table, const struct bt_space *space,
		    const struct bt_item *run)
{
	struct known_run *record;

	if (table->count == table->capacity && !resize(table, 2 * table->capacity))
		return 0;
	record = run_table_record(table, table->count);
	*record = (struct known_run){ .space = space,
				      .start = run->start,
				      .from = run->from,
				      .to = run->to,
				      .insns = run->insns,
				      .kind = run->kind,
				      .effect = (uint8_t)effect_of(space, run) };
	if (!table->describe(table->context, record, run))
		return 0;
	place(table, table->count);
	return (uint32_t)table->count++;
}

uint32_t run_table_find(struct run_table *table, const struct bt_space *space,
			const struct bt_item *run)
{
	const size_t first = run_hash(space, run->start, run->from, run->to) & table->mask;

	for (size_t i = first;; i = (i + 1) & table->mask) {
		const uint32_t index = table->slots[i];

		if (!index)
			return add(table, space, run);
		if (!known_run_matches(run_table_record(table, index), space, run))
			continue;
		/* The next guess is then right. */
		table->slots[i] = table->slots[first];
		table->slots[first] = index;
		return index;
	}
}

void run_table_guess(const struct run_table *table, const struct bt_space *space,
		     const struct bt_item *items, size_t count, uint32_t *indexes)
{
	const struct run_table own = *table;

	for (size_t i = 0; i < count; i++) {
		const struct bt_item *run = &items[i];

		indexes[i] = own.slots[run_hash(space, run->start, run->from, run->to) & own.mask];
		__builtin_prefetch(run_table_record(&own, indexes[i]));
	}
}
