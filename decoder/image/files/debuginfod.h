/*
 * Downloads files by build id from the servers in $DEBUGINFOD_URLS, if that is set and
 * libdebuginfod is installed. This code runs inside a debugger, so every wait has a timeout, and
 * after one failure no server is asked again.
 */
#ifndef DECODER_IMAGE_FILES_DEBUGINFOD_H
#define DECODER_IMAGE_FILES_DEBUGINFOD_H

#include "decoder/image/files/elf_file.h"

struct downloader {
	struct bt_error failure; /* the failure that ended all downloads; empty until then */
};

enum download_kind {
	DOWNLOAD_EXECUTABLE,
	DOWNLOAD_DEBUG_FILE,
};

/* Returns the file's path in debuginfod's cache, which the caller frees, or NULL. */
char *download(struct downloader *downloader, const struct build_id *id, enum download_kind kind);

#endif
