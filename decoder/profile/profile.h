/* Searches a profile's sorted arrays by place. */
#ifndef DECODER_PROFILE_PROFILE_H
#define DECODER_PROFILE_PROFILE_H

#include <btplug/profile.h>

/* Each function returns the index of the first element at or after a place. */
size_t first_block_from(const struct bt_counts *counts, struct bt_place start);
size_t first_branch_from(const struct bt_counts *counts, struct bt_place from);

#endif
