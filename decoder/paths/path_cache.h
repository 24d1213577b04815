/*
 * What an inner run does to a path under way, worked out once. A loop then takes
 * one lookup for each run, not several for each block.
 */
#ifndef DECODER_PATHS_PATH_CACHE_H
#define DECODER_PATHS_PATH_CACHE_H

#include <btplug/history.h>
#include <support/map.h>
#include <support/util.h>

struct path_transition {
	/* These five find it. */
	const struct bt_space *space; /* NULL in a free slot */
	uint64_t start;
	uint64_t from;
	uint64_t to;
	uint32_t prefix;

	uint32_t next_prefix;
	/* One more than the index of a path that it ends, or 0: by falling into a head, and by its
	 * branch. */
	uint32_t finished_inside;
	uint32_t finished;
	uint32_t insns_inside; /* before the first of those */
	uint32_t first_node;
	uint32_t next_node;
	uint32_t edge; /* that its branch takes */
	uint64_t count;
};

enum {
	PATH_CACHE_SLOTS = 1 << 13
};

/* Each has one place, from which another may evict it. All zeroes is empty. */
struct path_cache {
	struct path_transition slots[PATH_CACHE_SLOTS];
};

static inline struct path_transition *path_cache_slot(struct path_cache *cache, uint64_t prefix,
						      const struct bt_item *run)
{
	return &cache->slots[(hash_pair(run->from + (run->to << 20), run->start) + prefix) %
			     PATH_CACHE_SLOTS];
}

/* Not one that was rejected, or is on a wrong path, or lacks an end. */
static inline bool is_cacheable(const struct bt_item *run)
{
	return bt_item_has(run, BT_HAS_START | BT_HAS_FROM | BT_HAS_TO) & !run->reason &
	       (run->speculation != BT_SPEC_WRONG_PATH) & (run->kind <= BT_KIND_IND_JUMP) &
	       (run->kind != BT_KIND_UNKNOWN);
}

/* NULL if it is not known. */
static inline struct path_transition *path_cache_find(struct path_cache *cache,
						      const struct bt_space *space, uint64_t prefix,
						      const struct bt_item *run)
{
	struct path_transition *transition = path_cache_slot(cache, prefix, run);

	return likely((transition->space == space) & (transition->prefix == prefix) &
		      (transition->start == run->start) & (transition->from == run->from) &
		      (transition->to == run->to) & is_cacheable(run))
		       ? transition
		       : NULL;
}

#endif
