/* Finds places in a profile's arrays. */
#ifndef DECODER_PROFILE_PROFILE_H
#define DECODER_PROFILE_PROFILE_H

#include <btplug/profile.h>

/* Each gives the index of the first at or after a place. */
size_t first_block_from(const struct bt_counts *counts, struct bt_place start);
size_t first_branch_from(const struct bt_counts *counts, struct bt_place from);

/* Of the instruction at an address. Where there is none, a byte is taken for one. */
struct bt_insn insn_or_byte(const struct bt_space *space, uint64_t address, bool is_32bit);

#endif
