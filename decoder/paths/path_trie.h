/*
 * Numbers the distinct paths of a history in bounded memory. A path is a sequence of symbols, and
 * is numbered by a trie of its prefixes.
 *
 * If the trie fills up, the history is counted twice more. The first of those passes stores no
 * path, and only adds up how often each prefix occurs, in a fixed array that is indexed by a hash.
 * A collision can only raise such an estimate, and no path is more frequent than its prefixes. The
 * second pass admits only prefixes whose estimate reaches `least_count`, so it counts every path
 * that occurs that often, and counts it exactly.
 */
#ifndef DECODER_PATHS_PATH_TRIE_H
#define DECODER_PATHS_PATH_TRIE_H

#include "decoder/base/trie.h"

#include <btplug/error.h>

enum {
	PENDING_ESTIMATES = 16
};

enum path_trie_mode {
	PATH_TRIE_ADDING,
	PATH_TRIE_ESTIMATING,
	PATH_TRIE_COMPLETE,
};

/* Zero-initialize it. */
struct path_trie {
	struct trie trie;
	/* The most prefixes to hold, less what path_trie_charge takes; 0 selects the default. */
	size_t limit;
	size_t used;
	bool is_full;
	enum path_trie_mode mode;
	uint64_t least_count; /* 0 if every path is kept */
	uint32_t *estimates;
	size_t estimate_count;
	/* Increments wait in this ring while their estimates are fetched from memory. */
	uint32_t *pending[PENDING_ESTIMATES];
	size_t next_pending;
	VEC(uint64_t) hashes; /* of the trie's prefixes, while there are estimates */
};

/* The bit that is set in the number of a prefix that the trie does not hold. */
#define PATH_LEFT_OUT ((uint64_t)1 << 63)

uint64_t path_trie_extend_new(struct path_trie *paths, uint64_t prefix, uint32_t symbol);

/*
 * Returns the number of `prefix` followed by `symbol`; 0 is the empty prefix. Returns 0 if the trie
 * is full or an allocation fails, and the pass must then end.
 */
static inline uint64_t path_trie_extend(struct path_trie *paths, uint64_t prefix, uint32_t symbol)
{
	const uint64_t known = prefix & PATH_LEFT_OUT ? 0 : trie_find(&paths->trie, prefix, symbol);

	return known ? known : path_trie_extend_new(paths, prefix, symbol);
}

/*
 * Accounts for the totals and the list of symbols that the caller will keep for a new path. Returns
 * false if the trie is full.
 */
bool path_trie_charge(struct path_trie *paths, uint64_t prefix);

/*
 * Calls `count` for each pass. It must forget the counts of any earlier pass, and walk the history.
 * Afterwards the caller must drop the paths that occurred fewer than `least_count` times, since the
 * trie holds only an arbitrary few of those.
 */
bool path_trie_count(struct path_trie *paths, bool (*count)(void *context, struct bt_error *error),
		     void *context, struct bt_error *error);
void path_trie_free(struct path_trie *paths);

#endif
