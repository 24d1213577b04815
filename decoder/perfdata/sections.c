#include "decoder/perfdata/sections.h"

struct reader read_section(struct reader file, struct reader *descriptors)
{
	const uint64_t offset = read_u64(descriptors);

	return reader_slice(file, offset, read_u64(descriptors));
}

struct event_table event_table_of(struct reader file, const struct bt_perf_file_header *header)
{
	return (struct event_table){ file,
				     reader_slice(file, header->attrs.offset, header->attrs.size),
				     header->attr_size };
}

bool event_table_next(struct event_table *table, struct reader *attr, struct reader *ids)
{
	if (table->entry_size <= sizeof(struct bt_perf_section) ||
	    table->entries.left < table->entry_size)
		return false;
	*attr = read_part(&table->entries, table->entry_size - sizeof(struct bt_perf_section));
	*ids = read_section(table->file, &table->entries);
	return true;
}
