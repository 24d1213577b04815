/*
 * Counts how often each path to one place was taken. A path is the last few taken branches, and is
 * identified by a hash of their addresses.
 */
#ifndef GDB_STATS_PATH_COUNTS_H
#define GDB_STATS_PATH_COUNTS_H

#include <support/map.h>
#include <support/recent_branches.h>

enum {
	MAX_PATH_BRANCHES = MAX_RECENT_BRANCHES
};

/* Zero-initialize it. */
struct path_counts {
	struct map counts;
	uint64_t total;
	uint64_t most; /* the count of the most frequent path */
	/*
	 * If not 0, `total` also covers paths that were taken fewer times and are not in `counts`.
	 */
	uint64_t least_count;
};

/* To compute a path's hash, start with 0 and add each branch, oldest first. */
static inline uint64_t path_hash_extend(uint64_t path, uint64_t from, uint64_t to)
{
	return hash_pair(hash_pair(path + 1, from), to);
}

static inline uint64_t path_counts_get(const struct path_counts *paths, uint64_t path)
{
	return map_get(&paths->counts, path, 0);
}

/* Returns false on allocation failure. */
static inline bool path_counts_add(struct path_counts *paths, uint64_t path, uint64_t count)
{
	const uint64_t sum = path_counts_get(paths, path) + count;

	paths->total += count;
	paths->most = sum > paths->most ? sum : paths->most;
	return map_put(&paths->counts, path, 0, sum);
}

#endif
