/*
 * Numbers the code addresses ("sites") and the functions ("routines") that an export meets. A site
 * is a link-time place, so it has the same number in every process and recording. Zero-initialize
 * struct sites.
 */
#ifndef PLUGIN_EXPORT_SITES_H
#define PLUGIN_EXPORT_SITES_H

#include "plugin/text/text.h"

#include <btplug/place.h>
#include <support/map.h>
#include <support/util.h>
#include <support/vec.h>

#define NO_SITE UINT32_MAX

struct site {
	struct bt_place place;
	uint32_t routine;
};

/*
 * A function. As in the functions view, a size of 0 stands for all of a binary's code that is in no
 * known function.
 */
struct routine {
	struct bt_function function;
	char *name;
	uint64_t name_hash;
};

struct sites {
	VEC(struct site) all;
	VEC(struct routine) routines;
	struct map by_address; /* keyed by address space and run-time address */
	struct map by_place;
	struct map by_entry; /* finds a routine by its entry */
};

/* The slow path of site_at. */
uint32_t sites_add(struct sites *sites, const struct bt_space *space, uint64_t address);

/* Returns the site of a run-time address, or NO_SITE on allocation failure. */
static inline uint32_t site_at(struct sites *sites, const struct bt_space *space, uint64_t address)
{
	const uint64_t known = map_get(&sites->by_address, (uintptr_t)space, address);

	return likely(known) ? (uint32_t)known - 1 : sites_add(sites, space, address);
}

static inline uint32_t site_of(struct sites *sites, const struct bt_place *place)
{
	return site_at(sites, place->space, place->address);
}

/* The result is valid until the next site is added. */
static inline const struct routine *routine_at(const struct sites *sites, uint32_t site)
{
	return &sites->routines.items[sites->all.items[site].routine];
}

/*
 * Returns a function's unshortened symbol, with the parameters if it is overloaded. A function
 * without a symbol is "grep@0x4a10", and code in no function is "[grep]".
 */
const char *whole_name(struct text *scratch, const struct bt_function *function);

void sites_free(struct sites *sites);

#endif
