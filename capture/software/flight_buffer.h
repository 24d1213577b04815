/*
 * Keeps a spool within a size while the program runs, for `btplug record --buffer`. It moves the
 * journal's entries into memory, drops the chunks that were completed longest ago, in whichever
 * process, and forgets the processes that have ended and have no history left. A chunk that is
 * still being written is never dropped, so an idle thread keeps its last history and call stack.
 */
#ifndef CAPTURE_SOFTWARE_FLIGHT_BUFFER_H
#define CAPTURE_SOFTWARE_FLIGHT_BUFFER_H

#include <support/vec.h>

#include "capture/software/spool_reader.h"

struct live_thread {
	struct spool_task task;
	struct spool_entry *chunk; /* the one that it is writing, or NULL before its first */
};

struct flight_buffer {
	struct spool *spool;
	uint64_t capacity;
	uint64_t journal_offset;            /* of the first entry that has not been read */
	VEC(struct spool_entry *) entries;  /* owned, in the journal's order */
	VEC(struct spool_entry *) complete; /* the chunks that may be dropped, oldest first */
	uint64_t complete_bytes;
	VEC(struct live_thread) live;
	size_t next_sweep; /* the number of entries at which unneeded ones are freed */
};

typedef bool flight_visitor(void *context, const struct spool_entry *entry, struct bt_error *error);

/* Call this before the recorder starts. */
void flight_buffer_init(struct flight_buffer *buffer, struct spool *spool, uint64_t capacity);
void flight_buffer_free(struct flight_buffer *buffer);

/* Reads the journal's new entries, passes each to `visit`, and drops what no longer fits. */
bool flight_buffer_update(struct flight_buffer *buffer, flight_visitor *visit, void *context,
			  struct bt_error *error);

/* Takes the place of spool_collect. The result is valid until the next call on the buffer. */
bool flight_buffer_collect(struct flight_buffer *buffer, struct bt_error *error);

#endif
