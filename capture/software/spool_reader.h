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

	/* Set by spool_collect. */
	struct spool_view trace;
	struct spool_view journal;
	struct spool_view log;
	const struct spool_entry **entries; /* by time */
	size_t entry_count;
};

/* It lies on the output's disk, or without one in memory. Destroy it even if this fails. */
bool spool_create(struct spool *spool, const struct atomic_file *output, struct bt_error *error);
void spool_destroy(struct spool *spool);

/* Reads what is there now. What an earlier call gave is then gone. */
bool spool_collect(struct spool *spool, struct bt_error *error);

/* The packets of a SPOOL_CHUNK entry; NULL if they lie outside the spool. */
const uint8_t *spool_packets(const struct spool *spool, const struct spool_entry *entry,
			     uint64_t *size);

#endif
