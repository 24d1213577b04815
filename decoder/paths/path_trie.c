#include "decoder/paths/path_trie.h"

#include <support/huge_pages.h>
#include <support/util.h>

enum {
	/* A prefix takes under 100 bytes. Above 2^20 of them, the trie's map would double. */
	DEFAULT_LIMIT = 1000000,
	PREFIXES_PER_PATH = 4, /* a path's totals take as much memory as this many prefixes */
	SYMBOLS_PER_PREFIX = 16,
	ESTIMATES_PER_PREFIX = 4,
	/*
	 * Estimates admit this fraction of the limit, which leaves room for collisions and paths.
	 */
	ADMITTED_ONE_IN = 4,
};

static bool take_room(struct path_trie *paths, size_t prefixes)
{
	paths->used += prefixes;
	paths->is_full = paths->used > paths->limit;
	return !paths->is_full;
}

bool path_trie_charge(struct path_trie *paths, uint64_t prefix)
{
	return take_room(paths, PREFIXES_PER_PATH +
					trie_length(&paths->trie, prefix) / SYMBOLS_PER_PREFIX);
}

static uint64_t extend_hash(uint64_t hash, uint32_t symbol)
{
	return hash_pair(hash, symbol + (uint64_t)1) | PATH_LEFT_OUT;
}

static uint32_t *estimate_of(const struct path_trie *paths, uint64_t hash)
{
	return &paths->estimates[(hash & UINT32_MAX) * paths->estimate_count >> 32];
}

/* Applies the oldest pending increment, and puts one for `estimate` in its place. */
static void rotate_pending(struct path_trie *paths, uint32_t *estimate)
{
	uint32_t **oldest = &paths->pending[paths->next_pending++ % PENDING_ESTIMATES];

	if (*oldest)
		**oldest += **oldest != UINT32_MAX;
	*oldest = estimate;
}

/* While estimating, a prefix's number is its hash. */
static uint64_t add_to_estimate(struct path_trie *paths, uint64_t prefix, uint32_t symbol)
{
	const uint64_t hash = extend_hash(prefix, symbol);
	uint32_t *estimate = estimate_of(paths, hash);

	__builtin_prefetch(estimate);
	rotate_pending(paths, estimate);
	return hash;
}

uint64_t path_trie_extend_new(struct path_trie *paths, uint64_t prefix, uint32_t symbol)
{
	if (paths->mode == PATH_TRIE_ESTIMATING)
		return add_to_estimate(paths, prefix, symbol);
	if (paths->mode == PATH_TRIE_COMPLETE || prefix & PATH_LEFT_OUT)
		return PATH_LEFT_OUT;
	if (paths->estimates) {
		const uint64_t hash =
			extend_hash(prefix ? paths->hashes.items[prefix - 1] : 0, symbol);

		if (*estimate_of(paths, hash) < paths->least_count)
			return PATH_LEFT_OUT;
		if (!vec_push(&paths->hashes, hash))
			return 0;
	}
	return take_room(paths, 1) ? trie_add(&paths->trie, prefix, symbol) : 0;
}

static void begin_pass(struct path_trie *paths, enum path_trie_mode mode)
{
	trie_free(&paths->trie);
	vec_free(&paths->hashes);
	paths->used = 0;
	paths->is_full = false;
	paths->mode = mode;
}

static size_t count_admitted(const struct path_trie *paths, uint64_t least_count)
{
	size_t admitted = 0;

	for (size_t i = 0; i < paths->estimate_count; i++)
		admitted += paths->estimates[i] >= least_count;
	return admitted;
}

static uint64_t choose_least_count(const struct path_trie *paths)
{
	uint64_t least_count = 2;

	while (count_admitted(paths, least_count) > paths->limit / ADMITTED_ONE_IN)
		least_count += least_count / 4 + 1;
	return least_count;
}

static bool count_frequent(struct path_trie *paths,
			   bool (*count)(void *context, struct bt_error *error), void *context,
			   struct bt_error *error)
{
	begin_pass(paths, PATH_TRIE_ESTIMATING);
	paths->estimate_count = paths->limit * ESTIMATES_PER_PREFIX;
	paths->estimates = pages_alloc(paths->estimate_count * sizeof(*paths->estimates));
	if (!paths->estimates)
		return bt_fail_no_memory(error);
	if (!count(context, error))
		return false;
	for (size_t i = 0; i < PENDING_ESTIMATES; i++)
		rotate_pending(paths, NULL);
	for (paths->least_count = choose_least_count(paths);; paths->least_count *= 2) {
		begin_pass(paths, PATH_TRIE_ADDING);
		if (count(context, error))
			return true;
		if (!paths->is_full)
			return false;
	}
}

bool path_trie_count(struct path_trie *paths, bool (*count)(void *context, struct bt_error *error),
		     void *context, struct bt_error *error)
{
	bool ok;

	if (!paths->limit)
		paths->limit = DEFAULT_LIMIT;
	ok = count(context, error) ||
	     (paths->is_full && count_frequent(paths, count, context, error));
	paths->mode = PATH_TRIE_COMPLETE;
	pages_free(paths->estimates, paths->estimate_count * sizeof(*paths->estimates));
	paths->estimates = NULL;
	vec_free(&paths->hashes);
	return ok;
}

void path_trie_free(struct path_trie *paths)
{
	trie_free(&paths->trie);
}
