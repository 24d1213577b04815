#include "decoder/image/download_timeout.h"

enum {
	MAX_SILENT_SECONDS = 5,
	MAX_SECONDS = 60,
};

void download_timeout_note(struct download_timeout *download_timeout, int64_t now, int64_t bytes)
{
	if (download_timeout->lost)
		return;
	if (bytes != download_timeout->bytes) {
		download_timeout->bytes = bytes;
		download_timeout->last_heard = now;
	}
	if (now - download_timeout->last_heard >= MAX_SILENT_SECONDS)
		download_timeout->lost = "timed out after 5 s of silence";
	else if (now - download_timeout->started >= MAX_SECONDS)
		download_timeout->lost = "timed out at the limit of 60 s for one file";
}
