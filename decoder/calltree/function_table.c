#include "decoder/calltree/function_table.h"

#include "decoder/image/branch_class.h"

#include <support/thunk_names.h>

uint64_t function_table_add(struct function_table *table, const struct bt_space *space,
			    uint64_t address)
{
	struct bt_function function = { 0 };
	const bool is_known = bt_function_at(space, address, &function);
	const uint64_t entry = is_known ? function.entry.link_address : UINT64_MAX;
	uint64_t value;

	if (!is_known)
		function.entry = bt_place_at(space, address);
	value = map_get(&table->by_entry, (uintptr_t)function.entry.binary, entry);
	if (!value && (!vec_push(&table->all,
				 (struct bt_call_function){
					 function, .is_stub = function.name &&
							      is_stub_name(function.name) }) ||
		       !map_put(&table->by_entry, (uintptr_t)function.entry.binary, entry,
				value = table->all.count)))
		return 0;
	value |= (address - function.entry.address) << 32;
	return map_put(&table->by_address, (uintptr_t)space, address, value) ? value : 0;
}

bool function_table_same(const struct function_table *table, uint32_t a, uint32_t b)
{
	const struct bt_function *first, *second;

	if (a == b || a == BT_NO_FUNCTION || b == BT_NO_FUNCTION)
		return a == b;
	first = &table->all.items[a].function;
	second = &table->all.items[b].function;
	return first->entry.binary == second->entry.binary &&
	       names_are_parts_of_one(first->name, second->name);
}

void function_table_free(struct function_table *table)
{
	vec_free(&table->all);
	map_free(&table->by_address);
	map_free(&table->by_entry);
}
