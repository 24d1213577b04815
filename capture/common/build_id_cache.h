/*
 * Adds binaries to perf's build-id cache, so that a recording can still be decoded, by btplug
 * and by perf, after they have been rebuilt or removed. The cache is $PERF_BUILDID_DIR, or
 * ~/.debug.
 */
#ifndef CAPTURE_COMMON_BUILD_ID_CACHE_H
#define CAPTURE_COMMON_BUILD_ID_CACHE_H

#include <btplug/error.h>

#include "capture/common/mapping.h"

/* Does nothing if the cache has that build, or if the file at `path` is no longer that build. */
bool build_id_cache_add(const char *path, const struct file_build_id *id, struct bt_error *error);

#endif
