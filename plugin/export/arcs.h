/*
 * The branches of a profile, keyed by the sites (sites.h) of their source and target. A profile
 * lists a branch once for each thread name; an arc is their sum. Zero-initialize the struct.
 */
#ifndef PLUGIN_EXPORT_ARCS_H
#define PLUGIN_EXPORT_ARCS_H

#include "plugin/export/sites.h"

#include <btplug/profile.h>

struct arc {
	uint32_t from;
	uint32_t to;
	enum bt_kind kind;
	uint64_t count;
	uint64_t mispredicted;
};

struct arcs {
	VEC(struct arc) all; /* sorted by source, as in the profile */
	struct map by_ends;  /* maps two sites to an index plus 1 */
};

/* Leaves out branches that never retired. Returns false on allocation failure. */
bool arcs_read(struct arcs *arcs, struct sites *sites, const struct bt_counts *counts);
void arcs_free(struct arcs *arcs);

#endif
