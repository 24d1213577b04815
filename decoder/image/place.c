/* Converts run-time addresses to the process-independent places of <btplug/place.h>. */
#include "decoder/image/address_space.h"

#include <btplug/place.h>
#include <support/util.h>

struct bt_place bt_place_at(const struct bt_space *space, uint64_t address)
{
	const struct mapping *mapping = space_mapping(space, address);
	const struct bt_location location = space_locate_unnamed(space, address);
	struct bt_place place = { space, address, location.binary, address };

	if (location.has_code)
		place.link_address = location.link_address;
	else if (mapping && !(address >> 63) && !finder_names_memory(location.binary))
		place.link_address = address - mapping->start + mapping->offset;
	if (mapping) {
		const struct binary *canonical = binary_canonical(mapping->binary);

		place.binary =
			canonical->label ? canonical->label : canonical->status.recorded_path;
		place.link_address -= binary_shift(mapping->binary);
	}
	return place;
}

int bt_place_compare(const struct bt_place *a, const struct bt_place *b)
{
	int order;

	if (a->binary == b->binary)
		return COMPARE(a->link_address, b->link_address);
	order = strcmp(a->binary ? a->binary : "", b->binary ? b->binary : "");
	return order ? order : COMPARE((uintptr_t)a->binary, (uintptr_t)b->binary);
}

bool bt_function_at(const struct bt_space *space, uint64_t address, struct bt_function *function)
{
	const struct function found = space_function(space, address);
	struct bt_place place;

	if (found.start == found.end)
		return false;
	place = bt_place_at(space, address);
	*function = (struct bt_function){
		.name = found.name,
		.entry = bt_place_beside(place, place.link_address - (address - found.start)),
		.size = found.end - found.start,
		.is_32bit = gelf_getclass(space_mapping(space, address)->binary->file.elf) ==
			    ELFCLASS32,
	};
	return true;
}
