/* How long to wait for a download. Times are in seconds, on a clock that never steps. */
#ifndef DECODER_IMAGE_DOWNLOAD_TIMEOUT_H
#define DECODER_IMAGE_DOWNLOAD_TIMEOUT_H

#include <stdint.h>

struct patience {
	int64_t started;
	int64_t last_heard;
	int64_t bytes;
	const char *lost; /* which limit was passed, for good; NULL until then */
};

static inline struct patience patience_from(int64_t now)
{
	return (struct patience){ .started = now, .last_heard = now };
}

/* `bytes` have come in all. */
void patience_note(struct patience *patience, int64_t now, int64_t bytes);

#endif
