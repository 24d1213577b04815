/* When a recording begins and ends, found without decoding all of it. */
#ifndef PLUGIN_VIEW_TIME_SPAN_H
#define PLUGIN_VIEW_TIME_SPAN_H

#include <btplug/history.h>

/* Of the first item that has one. `time` is BT_NO_TIME, or as it was, if none has. */
bool find_first_time(const struct bt_recording *recording, uint64_t *time, struct bt_error *error);

/* `span` begins as zeroes. */
bool find_span(const struct bt_recording *recording, struct bt_time_range *span,
	       struct bt_error *error);

#endif
