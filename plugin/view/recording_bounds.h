/* Finds when a recording begins and ends, without decoding all of it. */
#ifndef PLUGIN_VIEW_RECORDING_BOUNDS_H
#define PLUGIN_VIEW_RECORDING_BOUNDS_H

#include <btplug/history.h>

/*
 * Stores the time of the first item that has one. If no item has, `time` is BT_NO_TIME or is left
 * unchanged. Returns false on failure.
 */
bool find_first_time(const struct bt_recording *recording, uint64_t *time, struct bt_error *error);

/*
 * Stores the first and the last time in `span`, which must be zero-initialized. Returns false on
 * failure.
 */
bool find_span(const struct bt_recording *recording, struct bt_time_range *span,
	       struct bt_error *error);

#endif
