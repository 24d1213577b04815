/* A file's build id, read while it is being mapped: later it may be gone, or built anew. */
#ifndef CAPTURE_RECORDER_BUILD_ID_H
#define CAPTURE_RECORDER_BUILD_ID_H

#include "capture/common/mapping.h"

/* None unless `path` is still the file with that inode. */
struct file_build_id build_id_read(const char *path, uint64_t inode);

#endif
