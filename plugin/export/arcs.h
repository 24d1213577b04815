/* A profile's branches by site, with those of all commands added up. All zeroes is empty. */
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
	VEC(struct arc) all; /* in the order of their sources, as in the profile */
	struct map by_ends;  /* the index, from 1 */
};

/* Leaves out those that never retired. False if memory is short. */
bool arcs_read(struct arcs *arcs, struct sites *sites, const struct bt_counts *counts);
void arcs_free(struct arcs *arcs);

#endif
