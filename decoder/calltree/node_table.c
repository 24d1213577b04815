#include "decoder/calltree/node_table.h"

#include "decoder/callstack/idiom.h"
#include "decoder/image/dynamic_linking.h"

#include <support/huge_pages.h>

enum {
	FIRST_SLOTS = 1024,
	NODES_AHEAD = 16,   /* the prefetch distance */
	SLOTS_PER_NODE = 3, /* at least; a collision costs a mispredicted branch */
};

static void insert(struct node_table *table, uint32_t id)
{
	const uint32_t hash = table->nodes.items[id].hash;
	size_t i = hash;

	while (table->slots[i & table->mask].node != ROOT_NODE)
		i++;
	table->slots[i & table->mask] = (struct node_slot){ hash, id };
}

static void insert_all(struct node_table *table)
{
	for (uint32_t id = 1; id < table->nodes.count; id++) {
		if (id + NODES_AHEAD < table->nodes.count)
			__builtin_prefetch(&table->slots[table->nodes.items[id + NODES_AHEAD].hash &
							 table->mask]);
		if (table->nodes.items[id].parent != ROOT_NODE)
			insert(table, id);
	}
}

static bool rehash(struct node_table *table, size_t slot_count)
{
	struct node_slot *slots = calloc(slot_count, sizeof(*slots));

	if (!slots)
		return false;
	pages_prefer_huge(slots, slot_count * sizeof(*slots));
	free(table->slots);
	table->slots = slots;
	table->mask = slot_count - 1;
	insert_all(table);
	return true;
}

static bool append(struct node_table *table, struct node node)
{
	return table->nodes.count < UINT32_MAX && vec_reserve(&table->nodes, 1) &&
	       (!table->has_work || vec_push(&table->work, (struct bt_work){ 0 })) &&
	       vec_push(&table->nodes, node);
}

bool node_table_init(struct node_table *table, bool has_work)
{
	table->has_work = has_work;
	return append(table, (struct node){ .function = BT_NO_FUNCTION }) &&
	       rehash(table, FIRST_SLOTS);
}

uint32_t node_table_thread(struct node_table *table, const char *comm, const struct bt_space *space)
{
	/* Each thread has its own copy of its name. */
	const uint64_t name = comm ? hash_text(comm) : 0;
	const uint64_t known = map_get(&table->threads, name, (uintptr_t)space);

	if (known)
		return (uint32_t)known;
	if (!vec_push(&table->comms, comm) ||
	    !append(table, (struct node){ .space = space,
					  .function = BT_NO_FUNCTION,
					  .comm = (uint32_t)table->comms.count - 1 }) ||
	    !map_put(&table->threads, name, (uintptr_t)space, table->nodes.count - 1))
		return ROOT_NODE;
	return (uint32_t)table->nodes.count - 1;
}

uint32_t node_table_add_plain(struct node_table *table, struct node_key key, uint32_t size)
{
	const struct bt_space *space = table->nodes.items[key.parent].space;
	const struct function_offset at = function_table_find(&table->functions, space, key.to);
	const struct bt_function *function;

	if (at.function == BT_NO_FUNCTION || (table->nodes.count * SLOTS_PER_NODE > table->mask &&
					      !rehash(table, 2 * (table->mask + 1))))
		return ROOT_NODE;
	function = &table->functions.all.items[at.function].function;
	if (key.entered_by == BT_TRANSFER_TAIL_CALL && !function->name && function->size &&
	    enters_lazy_resolver(space, key.from, key.to))
		table->functions.all.items[at.function].is_stub = true;
	if (!append(table,
		    (struct node){ key.from, key.to, .space = space, .parent = key.parent,
				   .function = at.function, .offset = at.offset, .size = size,
				   .hash = node_hash(table->nodes.items[key.parent].hash, key.from,
						     key.to),
				   .entered_by = key.entered_by,
				   .repeats_parent = key.repeats_parent }))
		return ROOT_NODE;
	insert(table, (uint32_t)table->nodes.count - 1);
	return (uint32_t)table->nodes.count - 1;
}

uint32_t plain_size(const struct bt_space *space, uint64_t start,
		    const struct bt_function *function)
{
	return idiom_affects_function(space, start, function)
		       ? 0
		       : (uint32_t)MIN(function->size, UINT32_MAX);
}

uint32_t node_table_add(struct node_table *table, struct node_key key)
{
	const uint32_t id = node_table_add_plain(table, key, 0);
	struct node *node = &table->nodes.items[id];
	const struct bt_function *function;

	if (id == ROOT_NODE)
		return ROOT_NODE;
	function = &table->functions.all.items[node->function].function;
	node->size = plain_size(node->space, key.to - node->offset, function);
	node->is_special_call = idiom_affects_call(node->space, key.from, key.to, function);
	return id;
}

void node_table_keep(struct node_table *table, uint32_t *new_ids)
{
	struct node *nodes = table->nodes.items;
	uint32_t count = 1;

	for (size_t id = table->nodes.count; --id;)
		if (new_ids[id])
			new_ids[nodes[id].parent] = true;
	new_ids[ROOT_NODE] = ROOT_NODE;
	map_free(&table->threads);
	for (size_t id = 1; id < table->nodes.count; id++) {
		struct node node = nodes[id];

		if (!new_ids[id])
			continue;
		node.parent = new_ids[node.parent];
		node.insns = node.calls = 0;
		new_ids[id] = count;
		nodes[count++] = node;
	}
	table->nodes.count = count;
	if (table->has_work) {
		table->work.count = count;
		memset(table->work.items, 0, count * sizeof(*table->work.items));
	}
	memset(table->slots, 0, (table->mask + 1) * sizeof(*table->slots));
	insert_all(table);
}

void node_table_seal(struct node_table *table)
{
	free(table->slots);
	table->slots = NULL;
}

void node_table_free(struct node_table *table)
{
	function_table_free(&table->functions);
	vec_free(&table->nodes);
	vec_free(&table->work);
	vec_free(&table->comms);
	map_free(&table->threads);
	free(table->slots);
	*table = (struct node_table){ 0 };
}
