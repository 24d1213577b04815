/* The reading end of the software recorder's spool (spool_format.h). */
#ifndef CAPTURE_SOFTWARE_SPOOL_READER_H
#define CAPTURE_SOFTWARE_SPOOL_READER_H

#include <stddef.h>

#include "capture/common/atomic_file.h"
#include "capture/software/spool_format.h"

struct spool_view {
	char *data;
	size_t size;
};

struct spool {
	int trace_fd;
	int journal_fd;
	int log_fd;
	struct spool_header *header;

	/* How the first process ended. The caller sets these once it has waited for that. */
	bool has_ended;
	int exit_status;
	int killed_by;

	/* Set by spool_collect. */
	struct spool_view trace;
	struct spool_view journal;
	struct spool_view log;
	const struct spool_entry **entries; /* sorted by time */
	size_t entry_count;
};

/*
 * Creates the spool in the folder of `output`, or in memory if `output` is NULL. Call
 * spool_destroy even if this fails.
 */
bool spool_create(struct spool *spool, const struct atomic_file *output, struct bt_error *error);
void spool_destroy(struct spool *spool);

/* Reads the spool's current contents. This invalidates the results of an earlier call. */
bool spool_collect(struct spool *spool, struct bt_error *error);

/* Does the same with entries that the caller has read from the journal, and keeps alive. */
bool spool_collect_entries(struct spool *spool, struct spool_entry *const *entries, size_t count,
			   struct bt_error *error);

/* Returns the packets of a SPOOL_CHUNK entry, or NULL if they lie outside the spool. */
const uint8_t *spool_packets(const struct spool *spool, const struct spool_entry *entry,
			     uint64_t *size);

#endif
