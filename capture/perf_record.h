/* Records with the processor's own branch tracing, by driving perf record. */
#ifndef CAPTURE_PERF_RECORD_H
#define CAPTURE_PERF_RECORD_H

#include "capture/common/capture.h"

struct perf_source;

/*
 * Returns the best source that sysfs shows and that perf accepts in a trial on a short command. If
 * there is none, returns NULL and sets `why_none`. As in perf, SYSFS_PATH overrides /sys.
 */
const struct perf_source *perf_record_choose(const struct capture *capture,
					     struct bt_error *why_none);

const char *perf_source_name(const struct perf_source *source);

bool perf_record_run(const struct perf_source *source, struct capture *capture,
		     struct bt_error *error);

#endif
