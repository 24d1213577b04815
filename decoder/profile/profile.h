/* Makes a profile for other parts of the core, and searches its sorted arrays by place. */
#ifndef DECODER_PROFILE_PROFILE_H
#define DECODER_PROFILE_PROFILE_H

#include <btplug/profile.h>

struct run_counts;

/* Walks the history with the options that `counts` has, and frees `counts`. NULL on failure. */
struct bt_profile *profile_collect(struct run_counts *counts, const struct bt_recording *recording,
				   const struct bt_walk *walk, struct bt_error *error);

/* Frees the blocks, branches and spots, and keeps the totals. */
void profile_empty_lists(struct bt_profile *profile);

/* Each function returns the index of the first element at or after a place. */
size_t first_block_from(const struct bt_counts *counts, struct bt_place start);
size_t first_branch_from(const struct bt_counts *counts, struct bt_place from);

#endif
