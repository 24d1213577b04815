/* How often each way to one place was taken. A way is a few branches, known by a hash. */
#ifndef GDB_STATS_PATH_COUNTS_H
#define GDB_STATS_PATH_COUNTS_H

#include <support/map.h>

enum {
	MAX_WAY_BRANCHES = 64
};

/* All zeroes is none. */
struct ways {
	struct map counts;
	uint64_t total;
	uint64_t most; /* of any one way */
};

/* A way begins as 0, and gains its branches oldest first. */
static inline uint64_t way_extend(uint64_t way, uint64_t from, uint64_t to)
{
	return hash_pair(hash_pair(way + 1, from), to);
}

static inline uint64_t ways_count(const struct ways *ways, uint64_t way)
{
	return map_get(&ways->counts, way, 0);
}

/* False if memory is short. */
static inline bool ways_add(struct ways *ways, uint64_t way, uint64_t count)
{
	const uint64_t sum = ways_count(ways, way) + count;

	ways->total += count;
	ways->most = sum > ways->most ? sum : ways->most;
	return map_put(&ways->counts, way, 0, sum);
}

#endif
