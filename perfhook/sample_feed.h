/*
 * Builds a recording from the samples that perf delivers. perf does not give a filter the memory
 * mappings, so they are rebuilt a page at a time by asking perf about each address. Symbols then
 * come from the core, as in every other host.
 */
#ifndef PERFHOOK_SAMPLE_FEED_H
#define PERFHOOK_SAMPLE_FEED_H

#include "perfhook/dlfilter_abi.h"

#include <btplug/feed.h>
#include <support/map.h>

struct sample_feed {
	struct bt_feed *feed;
	struct map pages; /* by process and page: a hash of the last mapping that was fed */
	struct map comms; /* by thread: a hash of the last name that was fed */
};

void sample_feed_add(struct sample_feed *samples, const struct dl_sample *sample, void *perf);

/* Frees the maps, but not `feed`, which bt_feed_finish frees. */
void sample_feed_free(struct sample_feed *samples);

#endif
