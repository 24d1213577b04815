/* How often each way to one place was taken. A way is a few branches, known by a hash. */
#ifndef GDB_STATS_PATH_COUNTS_H
#define GDB_STATS_PATH_COUNTS_H

#include <support/map.h>
#include <support/recent_branches.h>

enum {
	MAX_PATH_BRANCHES = MAX_RECENT_BRANCHES
};

/* All zeroes is none. */
struct path_counts {
	struct map counts;
	uint64_t total;
	uint64_t most; /* of any one way */
};

/* A way begins as 0, and gains its branches oldest first. */
static inline uint64_t path_hash_extend(uint64_t path, uint64_t from, uint64_t to)
{
	return hash_pair(hash_pair(path + 1, from), to);
}

static inline uint64_t path_counts_get(const struct path_counts *paths, uint64_t path)
{
	return map_get(&paths->counts, path, 0);
}

/* False if memory is short. */
static inline bool path_counts_add(struct path_counts *paths, uint64_t path, uint64_t count)
{
	const uint64_t sum = path_counts_get(paths, path) + count;

	paths->total += count;
	paths->most = sum > paths->most ? sum : paths->most;
	return map_put(&paths->counts, path, 0, sum);
}

#endif
