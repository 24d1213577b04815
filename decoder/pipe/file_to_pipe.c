#include "decoder/pipe/file_to_pipe.h"

#include "decoder/perfdata/sections.h"

#include <support/record_builder.h>

static bool add_record(byte_list *records, uint32_t type, struct reader first, struct reader second)
{
	struct largest_record record;
	struct record_builder builder = record_builder_begin(&record, sizeof(record), type, 0);

	record_builder_put(&builder, first.at, first.left);
	record_builder_put(&builder, second.at, second.left);
	return builder.overflowed || bytes_append(records, &record, record.header.size);
}

bool file_to_pipe(struct reader file, byte_list *records, struct reader *data,
		  struct bt_error *error)
{
	struct bt_perf_file_header header = { 0 };
	struct reader features = file;
	struct event_table events;
	bool ok = true;

	if (file.left >= sizeof(header))
		memcpy(&header, file.at, sizeof(header));
	events = event_table_of(file, &header);
	read_bytes(&features, header.data.offset);
	*data = read_part(&features, header.data.size);
	if (header.magic != BT_PERF_MAGIC || header.size != sizeof(header) || data->failed ||
	    header.attr_size <= sizeof(struct bt_perf_section))
		return bt_fail(error, "it is not a whole perf.data file");
	for (struct reader attr, ids; ok && event_table_next(&events, &attr, &ids);)
		ok = add_record(records, BT_PERF_RECORD_HEADER_ATTR, attr, ids);
	for (uint64_t bit = 0; ok && bit < BT_PERF_FEATURE_BITS; bit++)
		if (bt_perf_has_feature(&header, (unsigned)bit))
			ok = add_record(records, BT_PERF_RECORD_HEADER_FEATURE,
					reader_of(&bit, sizeof(bit)),
					read_section(file, &features));
	return ok || bt_fail_no_memory(error);
}
