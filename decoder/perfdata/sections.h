/* What lies outside the records in a perf.data's file form. */
#ifndef DECODER_PERFDATA_SECTIONS_H
#define DECODER_PERFDATA_SECTIONS_H

#include "decoder/base/reader.h"

#include <btplug/perfdata.h>

/* Takes an offset and a size from `descriptors`, and gives that part of the file. */
struct reader read_section(struct reader file, struct reader *descriptors);

struct event_table {
	struct reader file;
	struct reader entries;
	uint64_t entry_size;
};

struct event_table event_table_of(struct reader file, const struct bt_perf_file_header *header);

/* False at the end, and at damage. */
bool event_table_next(struct event_table *table, struct reader *attr, struct reader *ids);

#endif
