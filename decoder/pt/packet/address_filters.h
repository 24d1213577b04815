/* The address ranges that `perf record --filter` limited a trace to. */
#ifndef DECODER_PT_PACKET_ADDRESS_FILTERS_H
#define DECODER_PT_PACKET_ADDRESS_FILTERS_H

#include "decoder/image/address_space.h"

enum {
	MAX_FILTERS = 4 /* as in the processor */
};

struct address_filters {
	struct address_filter {
		uint64_t start; /* a file offset, or a kernel address if there is no path */
		uint64_t size;
		const char *path;
		size_t path_size;
	} ranges[MAX_FILTERS];
	size_t count;
};

/* Parses perf's "filter 0x1139/0x2b@/path,filter ...". The paths point into `text`. */
struct address_filters filters_parse(const char *text);

/* Whether an address lies outside every filter. Returns false if there are no filters. */
bool filters_exclude(const struct address_filters *filters, const struct bt_space *space,
		     uint64_t address);

#endif
