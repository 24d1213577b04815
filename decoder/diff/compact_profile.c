#include "decoder/diff/compact_profile.h"

/* Returns false on allocation failure. */
static bool copy_lists(struct compact_profile *compact, const struct bt_counts *counts)
{
	if (!vec_reserve(&compact->blocks, counts->block_count) ||
	    !vec_reserve(&compact->branches, counts->branch_count))
		return false;
	for (size_t i = 0; i < counts->block_count; i++) {
		const struct bt_block *block = &counts->blocks[i];

		compact->blocks.items[compact->blocks.count++] = (struct compact_block){
			.space = block->start.space,
			.start = block->start.address,
			.count = block->count,
			.cycles = block->cost.cycles,
			.insns = block->insns,
			.is_32bit = block->is_32bit,
		};
	}
	for (size_t i = 0; i < counts->branch_count; i++) {
		const struct bt_branch *branch = &counts->branches[i];

		compact->branches.items[compact->branches.count++] = (struct compact_branch){
			.space = branch->from.space,
			.from = branch->from.address,
			.to = branch->to.address,
			.count = branch->count,
			.mispredicted = branch->mispredicted,
			.kind = branch->kind,
		};
	}
	return true;
}

bool compact_profile_read(struct compact_profile *compact, const struct bt_diff_run *run,
			  struct bt_error *error)
{
	struct bt_profile *profile = bt_profile_new_without(
		run->recording, &run->walk, BT_WITHOUT_DURATIONS | BT_WITHOUT_MEDIANS, error);
	const struct bt_counts *counts;
	bool ok;

	if (!profile)
		return false;
	counts = bt_profile_counts(profile);
	compact->totals = (struct bt_diff_totals){ .block_count = counts->block_count,
						   .insns = counts->insns,
						   .cycles = counts->cycles,
						   .gaps = counts->gaps };
	compact->functions = bt_functions_new(profile, false, error);
	ok = compact->functions && (copy_lists(compact, counts) || bt_fail_no_memory(error));
	bt_profile_free(profile);
	return ok;
}

void compact_profile_free(struct compact_profile *compact)
{
	vec_free(&compact->blocks);
	vec_free(&compact->branches);
	bt_functions_free(compact->functions);
}
