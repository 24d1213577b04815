/* The registers and memory in the history of a process that is being debugged. */
#ifndef CAPTURE_LIVE_VALUES_H
#define CAPTURE_LIVE_VALUES_H

#include <btplug/values.h>

#include "capture/live.h"

/* Returns whether the software recorder is the source, and was asked for values. */
bool live_keeps_values(const struct live *live);

/*
 * Opens the values of a process that is stopped or has ended. `index` must be of the history up to
 * that same stop. The values do not depend on `live` afterwards.
 */
struct bt_values *live_values(const struct live *live, struct bt_index *index, pid_t pid,
			      struct bt_error *error);

#endif
