/*
 * What a comparison keeps of a run's profile. It takes a quarter of the profile's memory, which
 * leaves room for the other runs and for the later passes.
 */
#ifndef DECODER_DIFF_COMPACT_PROFILE_H
#define DECODER_DIFF_COMPACT_PROFILE_H

#include <btplug/diff.h>
#include <btplug/functions.h>
#include <support/vec.h>

struct compact_block {
	const struct bt_space *space;
	uint64_t start;
	uint64_t count;
	uint64_t cycles;
	uint32_t insns;
	bool is_32bit;
};

struct compact_branch {
	const struct bt_space *space;
	uint64_t from;
	uint64_t to;
	uint64_t count;
	uint64_t mispredicted;
	enum bt_kind kind;
};

/* The blocks and branches are in the order of a bt_counts. */
struct compact_profile {
	struct bt_diff_totals totals;
	VEC(struct compact_block) blocks;
	VEC(struct compact_branch) branches;
	struct bt_functions *functions;
};

/* Profiles a run into a zeroed struct. Call compact_profile_free even after a failure. */
bool compact_profile_read(struct compact_profile *compact, const struct bt_diff_run *run,
			  struct bt_error *error);
void compact_profile_free(struct compact_profile *compact);

static inline struct bt_place start_of(const struct compact_block *block)
{
	return bt_place_at(block->space, block->start);
}

#endif
