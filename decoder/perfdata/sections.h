/* Reads the sections of a perf.data's file form that lie outside its records. */
#ifndef DECODER_PERFDATA_SECTIONS_H
#define DECODER_PERFDATA_SECTIONS_H

#include "decoder/base/reader.h"

#include <btplug/perfdata.h>

/* Reads an offset and a size from `descriptors`, and returns that part of the file. */
struct reader read_section(struct reader file, struct reader *descriptors);

struct event_table {
	struct reader file;
	struct reader entries;
	uint64_t entry_size;
};

struct event_table event_table_of(struct reader file, const struct bt_perf_file_header *header);

/* Reads the next event's attr and ids. Returns false at the end of the table, or at damage. */
bool event_table_next(struct event_table *table, struct reader *attr, struct reader *ids);

#endif
