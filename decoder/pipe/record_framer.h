/* Cuts a pipe's bytes into whole records as they arrive, and inflates those that are compressed. */
#ifndef DECODER_PIPE_RECORD_FRAMER_H
#define DECODER_PIPE_RECORD_FRAMER_H

#include "decoder/perfdata/decompress.h"

#include <support/vec.h>

typedef VEC(uint8_t) byte_list;

/* False if memory is short. */
bool bytes_append(byte_list *list, const void *bytes, size_t size);

/* A record's bytes, from its header to the end of its payload. */
struct reader record_bytes(const struct perf_record *record);

/* Takes the next record of some that lie together. False, without moving, if it is not whole. */
bool record_take(struct reader *records, struct perf_record *record);

struct record_framer {
	/* The record lasts until it returns. */
	bool (*take)(void *context, const struct perf_record *record, struct bt_error *error);
	void *context;
	struct inflater inflater; /* begins as INFLATER_INIT */
	bool has_magic;
	byte_list raw; /* each holds the start of a record */
	byte_list inflated;
};

/* Nothing after a failure can be told from noise. */
bool record_framer_add(struct record_framer *framer, const void *bytes, size_t size,
		       struct bt_error *error);
void record_framer_free(struct record_framer *framer);

#endif
