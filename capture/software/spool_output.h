/* Writes a recording of `btplug record` from a collected spool, and caches its binaries. */
#ifndef CAPTURE_SOFTWARE_SPOOL_OUTPUT_H
#define CAPTURE_SOFTWARE_SPOOL_OUTPUT_H

#include "capture/common/capture.h"
#include "capture/software/spool_reader.h"

struct spool_output {
	const struct spool *spool;
	const struct capture *capture;
};

/* A capture_writer whose context is a struct spool_output. A failure to cache is only a note. */
bool spool_output_write(const void *context, int fd, struct bt_error *error);

#endif
