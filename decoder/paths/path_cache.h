/*
 * A cache of the effect that an inner run (see cfg_walk.h) has on the path in progress. With it, a
 * loop costs one lookup for each run instead of several for each basic block.
 */
#ifndef DECODER_PATHS_PATH_CACHE_H
#define DECODER_PATHS_PATH_CACHE_H

#include <btplug/history.h>
#include <support/map.h>
#include <support/util.h>

struct path_transition {
	/* These five members are the key. */
	const struct bt_space *space; /* NULL in a free slot */
	uint64_t start;
	uint64_t from;
	uint64_t to;
	uint32_t prefix;

	uint32_t next_prefix;
	/*
	 * The index plus 1 of a path that the run completes, or 0. The first is completed by
	 * falling through into a loop head, and the second by the run's branch.
	 */
	uint32_t finished_inside;
	uint32_t finished;
	uint32_t insns_inside; /* the instructions before `finished_inside` ends */
	uint32_t first_node;
	uint32_t next_node;
	uint32_t edge; /* the edge that the run's branch takes */
	uint64_t count;
};

enum {
	PATH_CACHE_SLOTS = 1 << 13
};

/* The cache is direct-mapped, so a new transition evicts the old one. Zero-initialize it. */
struct path_cache {
	struct path_transition slots[PATH_CACHE_SLOTS];
};

static inline struct path_transition *path_cache_slot(struct path_cache *cache, uint64_t prefix,
						      const struct bt_item *run)
{
	return &cache->slots[(hash_pair(run->from + (run->to << 20), run->start) + prefix) %
			     PATH_CACHE_SLOTS];
}

/*
 * A run cannot be cached if it was rejected, is on a wrong path, lacks an address, or does not end
 * in a jump.
 */
static inline bool is_cacheable(const struct bt_item *run)
{
	return bt_item_has(run, BT_HAS_START | BT_HAS_FROM | BT_HAS_TO) & !run->reason &
	       (run->speculation != BT_SPEC_WRONG_PATH) & (run->kind <= BT_KIND_IND_JUMP) &
	       (run->kind != BT_KIND_UNKNOWN);
}

/* Returns NULL if the transition is not cached. */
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
