#include "decoder/pt/packet/address_filters.h"

struct address_filters filters_parse(const char *text)
{
	static const char word[] = "filter ";
	struct address_filters filters = { 0 };

	while (filters.count < MAX_FILTERS && (text = strstr(text, word))) {
		struct address_filter *filter = &filters.ranges[filters.count];
		char *end;

		filter->start = strtoull(text + strlen(word), &end, 0);
		filter->size = *end == '/' ? strtoull(end + 1, &end, 0) : 0;
		filter->path = end + (*end == '@');
		filter->path_size = *end == '@' ? strcspn(filter->path, ", ") : 0;
		filters.count += filter->size > 0;
		text = filter->path + filter->path_size;
	}
	return filters;
}

bool filters_exclude(const struct address_filters *filters, const struct bt_space *space,
		     uint64_t address)
{
	const struct mapping *mapping = filters->count ? space_mapping(space, address) : NULL;
	const char *path = mapping ? mapping->binary->status.recorded_path : "";

	for (const struct address_filter *filter = filters->ranges;
	     filter < filters->ranges + filters->count; filter++) {
		const bool in_file = mapping && strlen(path) == filter->path_size &&
				     !memcmp(path, filter->path, filter->path_size);
		const uint64_t place =
			in_file ? address - mapping->start + mapping->offset : address;

		if ((in_file || !filter->path_size) && place - filter->start < filter->size)
			return false;
	}
	return filters->count > 0;
}
