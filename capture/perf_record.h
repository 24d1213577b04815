/* Records with the processor's own branch tracing, by driving perf record. */
#ifndef CAPTURE_PERF_RECORD_H
#define CAPTURE_PERF_RECORD_H

#include "capture/common/capture.h"

struct hardware_source;

/*
 * The best source that sysfs shows and that perf can really use, tried on a short
 * command. If there is none, says why. As in perf, SYSFS_PATH overrides /sys.
 */
const struct hardware_source *hardware_choose(const struct capture *capture,
					      struct bt_error *why_none);

const char *hardware_name(const struct hardware_source *source);

bool hardware_record(const struct hardware_source *source, struct capture *capture,
		     struct bt_error *error);

#endif
