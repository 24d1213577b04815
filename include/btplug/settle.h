/*
 * Attribution of cycles, time and transaction aborts to runs.
 *
 * Two things about a run are known only later: its share of what the next timing packet measures,
 * and whether its transaction aborts. A settler holds back each thread's items until both are
 * known. It passes on every item in its thread's order, but the order between threads may change.
 */
#ifndef BTPLUG_SETTLE_H
#define BTPLUG_SETTLE_H

#include <btplug/history.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Further bits of bt_item.flags, which only a settler sets. */
enum bt_settled_flag {
	BT_HAS_DURATION = 1 << 13,     /* always an estimate */
	BT_CYCLES_ESTIMATED = 1 << 14, /* a share of an interval that is not this run alone */
	BT_ROLLED_BACK = 1 << 15,      /* in a transaction that aborted */
};

struct bt_settling {
	/*
	 * Spread the cycles of each PT interval over its runs, in proportion to their instructions
	 * and with none lost. A run's `cycles` are then its own, `cycle_insns` of its instructions
	 * took them, and `cycle_tail` is 0. Likewise, each advance of PT's clock gives a `duration`
	 * to the runs since the previous advance.
	 */
	bool apportion;
	bool (*visit)(void *context, const struct bt_batch *batch);
	void *context;
};

struct bt_settler;

/* Returns NULL on allocation failure. */
struct bt_settler *bt_settler_new(const struct bt_summary *summary,
				  const struct bt_settling *settling);
void bt_settler_free(struct bt_settler *settler);

/* These return false if the visitor did, or on allocation failure. */
bool bt_settler_add(struct bt_settler *settler, const struct bt_batch *batch);
bool bt_settler_flush(struct bt_settler *settler); /* passes on all that is held */

/* Whether runs can get a duration: the trace has a clock that measured the program. */
bool bt_has_durations(const struct bt_summary *summary);

#ifdef __cplusplus
}
#endif

#endif
