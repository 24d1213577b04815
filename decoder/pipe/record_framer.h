/* Splits a pipe's bytes into whole records as they arrive, and decompresses compressed records. */
#ifndef DECODER_PIPE_RECORD_FRAMER_H
#define DECODER_PIPE_RECORD_FRAMER_H

#include "decoder/perfdata/decompress.h"

#include <support/vec.h>

typedef VEC(uint8_t) byte_list;

/* Returns false on allocation failure. */
bool bytes_append(byte_list *list, const void *bytes, size_t size);

/* Returns a record's bytes, from its header to the end of its payload. */
struct reader record_bytes(const struct perf_record *record);

/* Reads the next record with its payload. Returns false, consuming nothing, if it is incomplete. */
bool record_take(struct reader *records, struct perf_record *record);

struct record_framer {
	/* Called for each record. The record is valid only during the call. */
	bool (*take)(void *context, const struct perf_record *record, struct bt_error *error);
	void *context;
	struct inflater inflater; /* initialize to INFLATER_INIT */
	bool has_magic;
	byte_list raw; /* this and `inflated` each hold an incomplete record */
	byte_list inflated;
};

/* Adds bytes. Do not call it again after a failure, since the record boundaries are then lost. */
bool record_framer_add(struct record_framer *framer, const void *bytes, size_t size,
		       struct bt_error *error);
void record_framer_free(struct record_framer *framer);

#endif
