/* Tests the counting of paths in a trie that is too small for all of them. */
#include "decoder/paths/path_trie.h"

#include "tests/unit/unit.h"

#include <string.h>

enum {
	LENGTH = 12,
	KINDS = 1 << LENGTH, /* a path is a number, whose bits are its symbols */
};

struct tally {
	struct path_trie trie;
	uint64_t counts[KINDS];
	unsigned passes;
};

static uint64_t true_count(uint32_t kind)
{
	return 1 + 3000 / (kind * 1237 % KINDS + 1);
}

static bool count_once(struct tally *tally, uint32_t kind)
{
	uint64_t prefix = 0;

	for (unsigned bit = 0; bit < LENGTH; bit++)
		if (!(prefix = path_trie_extend(&tally->trie, prefix, kind >> bit & 1)))
			return false;
	return prefix & PATH_LEFT_OUT || tally->counts[kind]++ ||
	       path_trie_charge(&tally->trie, prefix);
}

static bool count_all(void *context, struct bt_error *error)
{
	struct tally *tally = context;

	tally->passes++;
	memset(tally->counts, 0, sizeof(tally->counts));
	for (uint32_t kind = 0; kind < KINDS; kind++)
		for (uint64_t i = 0; i < true_count(kind); i++)
			if (!count_once(tally, kind))
				return bt_fail_no_memory(error);
	return true;
}

TEST(path_trie, paths_that_fit_take_one_pass)
{
	struct tally tally = { 0 };
	struct bt_error error;

	REQUIRE(path_trie_count(&tally.trie, count_all, &tally, &error));
	EXPECT_EQ(tally.passes, 1);
	EXPECT_EQ(tally.trie.least_count, 0);
	for (uint32_t kind = 0; kind < KINDS; kind++)
		EXPECT_EQ(tally.counts[kind], true_count(kind));
	path_trie_free(&tally.trie);
}

TEST(path_trie, frequent_paths_are_exact_under_any_limit)
{
	for (size_t limit = 1; limit < 20000; limit *= 3) {
		struct tally tally = { .trie.limit = limit };
		struct bt_error error;

		REQUIRE(path_trie_count(&tally.trie, count_all, &tally, &error));
		CU_ASSERT(tally.trie.least_count > 1);
		CU_ASSERT(tally.trie.trie.nodes.count <= limit);
		CU_ASSERT(limit < 2000 || tally.trie.least_count < 200);
		for (uint32_t kind = 0; kind < KINDS; kind++)
			if (tally.counts[kind] || true_count(kind) >= tally.trie.least_count)
				EXPECT_EQ(tally.counts[kind], true_count(kind));
		path_trie_free(&tally.trie);
	}
}
