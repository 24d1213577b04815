/*
 * Puts the samples that perf delivers into a feed. perf gives a filter no
 * mappings, so they are pieced together, a page at a time, from its answers
 * about addresses. Symbols then come from the core, as in every other host.
 */
#ifndef PERFHOOK_SAMPLE_FEED_H
#define PERFHOOK_SAMPLE_FEED_H

#include "perfhook/dlfilter_abi.h"

#include <btplug/feed.h>
#include <support/map.h>

struct sample_feed {
	struct bt_feed *feed;
	struct map pages; /* by process and page: a hash of what was last said to be there */
	struct map comms; /* by thread, likewise */
};

void sample_feed_add(struct sample_feed *samples, const struct dl_sample *sample, void *perf);

/* Leaves the feed. */
void sample_feed_free(struct sample_feed *samples);

#endif
