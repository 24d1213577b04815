/* Reads the parts of an undo log (support/value_log.h) from its source, and checks them. */
#ifndef DECODER_VALUES_LOG_H
#define DECODER_VALUES_LOG_H

#include <btplug/values.h>
#include <support/value_log.h>
#include <support/vec.h>

enum {
	/* A record is read without checks, so a damaged one can run this far out of its chunk. */
	MAX_RECORD_DATA = 2048,
	MAX_OP_SIZE = 32,
};

struct value_log {
	struct bt_value_source source;
	struct value_root root;
	uint32_t chunk_count;
	VEC(struct value_op) ops;
	VEC(struct value_thread) threads;
	VEC(struct value_region) regions;
	uint8_t buffer[MAX_RECORD_DATA + VALUE_CHUNK + MAX_OP_SIZE];
};

/* Takes over the source. Call value_log_close even if this fails. */
bool value_log_open(struct value_log *log, const struct bt_value_source *source,
		    struct bt_error *error);
void value_log_close(struct value_log *log);

bool value_log_is_current(const struct value_log *log);

/* Returns the records of a chunk, counting from the newest, or NULL if it cannot be read. */
const uint8_t *value_log_chunk(struct value_log *log, uint32_t number, uint32_t *size);

#endif
