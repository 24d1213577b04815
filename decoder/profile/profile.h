/* Finds places in a profile's arrays. */
#ifndef DECODER_PROFILE_PROFILE_H
#define DECODER_PROFILE_PROFILE_H

#include <btplug/profile.h>

/* Each gives the index of the first at or after a place. */
size_t first_block_from(const struct bt_counts *counts, struct bt_place start);
size_t first_branch_from(const struct bt_counts *counts, struct bt_place from);

#endif
