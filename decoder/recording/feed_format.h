/*
 * The format of a feed's temporary perf.data, which never leaves the process. Branch stacks are
 * ordinary samples. A single item is a sample of an event of FEED_EVENT_TYPE, with its source in
 * IP, its target in ADDR, and a struct fed_item as its raw data.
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
