#include "plugin/export/sites.h"

#include "plugin/rankings/columns.h"

#include <btplug/overloads.h>

const char *whole_name(struct text *scratch, const struct bt_function *function)
{
	const char *binary = function->entry.binary;

	text_clear(scratch);
	if (function->name) {
		const char *overload =
			bt_space_overload(function->entry.space, function->entry.address);

		return overload ? overload : function->name;
	}
	if (function->size)
		symbol_value(scratch, &function->entry, true);
	else
		text_printf(scratch, binary && *binary == '[' ? "%s" : "[%s]",
			    binary ? base_name(binary) : "unknown");
	return text_string(scratch);
}

static char *name_of(const struct bt_function *function)
{
	AUTO_FREE struct text scratch = { 0 };
	const char *name = whole_name(&scratch, function);

	return scratch.failed ? NULL : strdup(name);
}

/* Returns the index plus 1 of the routine that contains a place, or 0 on allocation failure. */
static uint64_t routine_number(struct sites *sites, const struct bt_place *place)
{
	struct routine routine = { .function.entry = *place };
	const uint64_t entry = bt_function_at(place->space, place->address, &routine.function)
				       ? routine.function.entry.link_address
				       : UINT64_MAX;
	const uint64_t known = map_get(&sites->by_entry, (uintptr_t)place->binary, entry);

	if (known || !(routine.name = name_of(&routine.function)))
		return known;
	routine.name_hash = hash_text(routine.name);
	if (!vec_push(&sites->routines, routine)) {
		free(routine.name);
		return 0;
	}
	return map_put(&sites->by_entry, (uintptr_t)place->binary, entry, sites->routines.count)
		       ? sites->routines.count
		       : 0;
}

uint32_t sites_add(struct sites *sites, const struct bt_space *space, uint64_t address)
{
	const struct bt_place place = bt_place_at(space, address);
	uint64_t number = map_get(&sites->by_place, (uintptr_t)place.binary, place.link_address);

	if (!number) {
		const uint64_t routine = routine_number(sites, &place);

		if (!routine ||
		    !vec_push(&sites->all, (struct site){ place, (uint32_t)routine - 1 }) ||
		    !map_put(&sites->by_place, (uintptr_t)place.binary, place.link_address,
			     number = sites->all.count))
			return NO_SITE;
	}
	return map_put(&sites->by_address, (uintptr_t)space, address, number) ? (uint32_t)number - 1
									      : NO_SITE;
}

void sites_free(struct sites *sites)
{
	vec_each(routine, &sites->routines)
		free(routine->name);
	vec_free(&sites->routines);
	vec_free(&sites->all);
	map_free(&sites->by_address);
	map_free(&sites->by_place);
	map_free(&sites->by_entry);
}
