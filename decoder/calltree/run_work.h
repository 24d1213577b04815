/* What follow.c and subtrees.c must agree on about a run. */
#ifndef DECODER_CALLTREE_RUN_WORK_H
#define DECODER_CALLTREE_RUN_WORK_H

#include <btplug/calltree.h>

static inline struct bt_work work_of_run(const struct bt_item *run)
{
	return (struct bt_work){ run->insns, run->cycles,
				 /* A branch stack gives a run's cycles, but no `cycle_insns`. */
				 run->cycle_insns ? run->cycle_insns
				 : run->cycles    ? run->insns
						  : 0,
				 run->duration, .mispredicts = bt_item_has(run, BT_MISPREDICTED) };
}

static inline bool is_whole_retired_run(const struct bt_item *item)
{
	return (item->type == BT_ITEM_RUN) & bt_item_has(item, BT_HAS_START | BT_HAS_TO) &
	       !item->reason & (item->speculation != BT_SPEC_WRONG_PATH);
}

/* Whether a run is whole, retired, and lies in the function of `size` bytes at `start`. */
static inline bool is_plain_run(const struct bt_item *item, uint64_t start, uint32_t size)
{
	return is_whole_retired_run(item) & (item->start - start < size) &
	       (item->from - start < size);
}

static inline bool is_jump(const struct bt_item *run)
{
	return run->kind >= BT_KIND_COND && run->kind <= BT_KIND_IND_JUMP;
}

#endif
