/* Decides when to abandon a download. Times are in seconds on a monotonic clock. */
#ifndef DECODER_IMAGE_FILES_DOWNLOAD_TIMEOUT_H
#define DECODER_IMAGE_FILES_DOWNLOAD_TIMEOUT_H

#include <stdint.h>

struct download_timeout {
	int64_t started;
	int64_t last_progress;
	int64_t bytes;
	/* Describes the limit that was passed; NULL until then, and never reset. */
	const char *expired;
};

static inline struct download_timeout download_timeout_from(int64_t now)
{
	return (struct download_timeout){ .started = now, .last_progress = now };
}

/* Updates the timeout with the current time and the total number of bytes received. */
void download_timeout_note(struct download_timeout *timeout, int64_t now, int64_t bytes);

#endif
