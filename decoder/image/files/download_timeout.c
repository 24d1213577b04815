#include "decoder/image/files/download_timeout.h"

enum {
	MAX_SILENT_SECONDS = 5,
	MAX_SECONDS = 60,
};

void download_timeout_note(struct download_timeout *timeout, int64_t now, int64_t bytes)
{
	if (timeout->expired)
		return;
	if (bytes != timeout->bytes) {
		timeout->bytes = bytes;
		timeout->last_progress = now;
	}
	if (now - timeout->last_progress >= MAX_SILENT_SECONDS)
		timeout->expired = "timed out after 5 s of silence";
	else if (now - timeout->started >= MAX_SECONDS)
		timeout->expired = "timed out at the limit of 60 s for one file";
}
