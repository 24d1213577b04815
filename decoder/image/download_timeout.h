/* How long to wait for a download. Times are in seconds, on a clock that never steps. */
#ifndef DECODER_IMAGE_DOWNLOAD_TIMEOUT_H
#define DECODER_IMAGE_DOWNLOAD_TIMEOUT_H

#include <stdint.h>

struct download_timeout {
	int64_t started;
	int64_t last_progress;
	int64_t bytes;
	const char *expired; /* which limit was passed, for good; NULL until then */
};

static inline struct download_timeout download_timeout_from(int64_t now)
{
	return (struct download_timeout){ .started = now, .last_progress = now };
}

/* `bytes` have come in all. */
void download_timeout_note(struct download_timeout *timeout, int64_t now, int64_t bytes);

#endif
