/* A file's build id, read while it is being mapped: later it may be gone, or built anew. */
#ifndef CAPTURE_RECORDER_BUILD_ID_H
#define CAPTURE_RECORDER_BUILD_ID_H

#include "capture/spool_format.h"

/* Leaves the mapping without one unless `path` is still its file. */
void build_id_read(const char *path, struct spool_map *map);

#endif
