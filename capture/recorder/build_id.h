/*
 * Reads a file's build id while the file is being mapped. By the end of the recording the file
 * may have been deleted or rebuilt.
 */
#ifndef CAPTURE_RECORDER_BUILD_ID_H
#define CAPTURE_RECORDER_BUILD_ID_H

#include "capture/common/mapping.h"

/* Returns an id of size 0 if the file has none, or if `path` no longer names that inode. */
struct file_build_id build_id_read(const char *path, uint64_t inode);

#endif
