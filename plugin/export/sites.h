/*
 * Numbers the places and the functions that an export comes across. Each has
 * one number, whichever process or recording it is met in. All zeroes is empty.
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

/* A function; or, of size 0, all of a binary's code that is in none. As in `functions`. */
struct routine {
	struct bt_function function;
	char *name;
	uint64_t name_hash;
};

struct sites {
	VEC(struct site) all;
	VEC(struct routine) routines;
	struct map by_address; /* a space and a run-time address */
	struct map by_place;
	struct map by_entry; /* of routines */
};

uint32_t sites_add(struct sites *sites, const struct bt_space *space, uint64_t address);

/* NO_SITE if memory is short. */
static inline uint32_t site_at(struct sites *sites, const struct bt_space *space, uint64_t address)
{
	const uint64_t known = map_get(&sites->by_address, (uintptr_t)space, address);

	return likely(known) ? (uint32_t)known - 1 : sites_add(sites, space, address);
}

static inline uint32_t site_of(struct sites *sites, const struct bt_place *place)
{
	return site_at(sites, place->space, place->address);
}

/* Valid until the next site is added. */
static inline const struct routine *routine_at(const struct sites *sites, uint32_t site)
{
	return &sites->routines.items[sites->all.items[site].routine];
}

/* A routine's: its symbol however long, with the parameters of an overload; else "grep@0x4a10",
 * else "[grep]". */
const char *whole_name(struct text *scratch, const struct bt_function *function);

/* Where the next instruction begins. Where there is none, a byte is taken for one. */
uint64_t address_after(const struct bt_space *space, uint64_t address, bool is_32bit);

void sites_free(struct sites *sites);

#endif
