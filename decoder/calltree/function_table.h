/*
 * Numbers the functions that a walk meets. A function has the same number in every process and in
 * every merged recording. Zero-initialize to get an empty table.
 */
#ifndef DECODER_CALLTREE_FUNCTION_TABLE_H
#define DECODER_CALLTREE_FUNCTION_TABLE_H

#include <btplug/calltree.h>
#include <support/map.h>
#include <support/util.h>
#include <support/vec.h>

struct function_table {
	VEC(struct bt_call_function) all;
	/* By space and run-time address: the offset in the function, above its number plus 1. */
	struct map by_address;
	struct map by_entry;
};

struct function_offset {
	uint32_t function; /* BT_NO_FUNCTION after an allocation failure */
	uint32_t offset;
};

/* The slow path of function_table_find. Returns a value of `by_address`, or 0 on failure. */
uint64_t function_table_add(struct function_table *table, const struct bt_space *space,
			    uint64_t address);

static inline struct function_offset
function_table_find(struct function_table *table, const struct bt_space *space, uint64_t address)
{
	uint64_t known = map_get(&table->by_address, (uintptr_t)space, address);

	if (unlikely(!known))
		known = function_table_add(table, space, address);
	return (struct function_offset){ (uint32_t)known - 1, (uint32_t)(known >> 32) };
}

/* Returns whether two numbers stand for one function, or for a function and its cold part. */
bool function_table_same(const struct function_table *table, uint32_t a, uint32_t b);

void function_table_free(struct function_table *table);

#endif
