/*
 * A feed's spool is a perf.data that never leaves the process. Branch stacks
 * are ordinary samples. A single item is a sample of the event named here, with
 * its ends in IP and ADDR and the rest in its raw data.
 */
#ifndef DECODER_RECORDING_FEED_FORMAT_H
#define DECODER_RECORDING_FEED_FORMAT_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#define FEED_EVENT_TYPE UINT32_MAX

struct fed_item {
	uint8_t type;
	uint8_t kind;
	uint16_t flags;
};

static inline bool is_fed_item_event(const struct perf_event_attr *attr)
{
	return attr->type == FEED_EVENT_TYPE;
}

#endif
