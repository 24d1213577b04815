/*
 * Fetches files by build id from the servers in $DEBUGINFOD_URLS, if that is
 * set and libdebuginfod is installed. We run inside a debugger, so the wait is
 * bounded, and after one failure no server is asked again.
 */
#ifndef DECODER_IMAGE_DEBUGINFOD_H
#define DECODER_IMAGE_DEBUGINFOD_H

#include "decoder/image/elf_file.h"

struct downloader {
	struct bt_error failure; /* why it has given up; empty until then */
};

enum download_kind {
	DOWNLOAD_EXECUTABLE,
	DOWNLOAD_DEBUG_FILE,
};

/* The file's path in debuginfod's cache, for the caller to free; or NULL. */
char *download(struct downloader *downloader, const struct build_id *id, enum download_kind kind);

#endif
