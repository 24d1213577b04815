#include "decoder/image/download_timeout.h"

enum {
	MAX_SILENT_SECONDS = 5,
	MAX_SECONDS = 60,
};

void patience_note(struct patience *patience, int64_t now, int64_t bytes)
{
	if (patience->lost)
		return;
	if (bytes != patience->bytes) {
		patience->bytes = bytes;
		patience->last_heard = now;
	}
	if (now - patience->last_heard >= MAX_SILENT_SECONDS)
		patience->lost = "timed out after 5 s of silence";
	else if (now - patience->started >= MAX_SECONDS)
		patience->lost = "timed out at the limit of 60 s for one file";
}
