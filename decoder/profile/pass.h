/* One pass over settled history, and what all who count it have in common. */
#ifndef DECODER_PROFILE_PASS_H
#define DECODER_PROFILE_PASS_H

#include <btplug/profile.h>
#include <btplug/settle.h>

/*
 * Gives `visit` the apportioned batches that `walk` selects. It returns false
 * if memory is short. The result is false then, and if the walk failed or was ended.
 */
bool pass_over(const struct bt_recording *recording, const struct bt_walk *walk,
	       bool (*visit)(void *context, const struct bt_batch *batch), void *context,
	       struct bt_error *error);

/* What pass_over leaves in `error` when the progress callback has ended it. */
bool pass_was_ended(const struct bt_error *error);

static inline bool is_retired(const struct bt_item *run)
{
	return run->speculation != BT_SPEC_WRONG_PATH && run->reason != BT_REJECT_REPEATED;
}

static inline void cost_add_run(struct bt_cost *cost, const struct bt_item *run)
{
	if (!bt_item_has(run, BT_HAS_CYCLES))
		return;
	cost->timed++;
	cost->cycles += run->cycles;
	cost->insns += run->cycle_insns;
	cost->estimated += bt_item_has(run, BT_CYCLES_ESTIMATED);
	cost->saturated += bt_item_has(run, BT_CYCLES_SATURATED);
}

/*
 * The part of `amount` that falls on `part` of `whole` instructions, after
 * `before` of them. The parts of a whole add up to the amount.
 */
static inline uint64_t share_of(uint64_t amount, uint64_t before, uint64_t part, uint64_t whole)
{
	if (part == whole || !amount)
		return amount;
	return (uint64_t)((unsigned __int128)amount * (before + part) / whole -
			  (unsigned __int128)amount * before / whole);
}

/* Likewise of a cost, which is then an estimate. */
struct bt_cost cost_share(const struct bt_cost *cost, uint64_t before, uint64_t part,
			  uint64_t whole);

#endif
