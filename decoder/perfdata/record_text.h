/* Formats records and branch stack entries as text, for dumps. */
#ifndef DECODER_PERFDATA_RECORD_TEXT_H
#define DECODER_PERFDATA_RECORD_TEXT_H

#include "decoder/perfdata/header.h"

enum {
	DESCRIPTION_SIZE = 4608 /* room for a path and some numbers */
};

/* Writes the record's fields to `text`, and returns the name of the record's type. */
const char *describe_record(const struct perf_header *header, const struct perf_record *record,
			    char text[DESCRIPTION_SIZE]);
void describe_entry(const struct bt_stack_entry *entry, char text[DESCRIPTION_SIZE]);

#endif
