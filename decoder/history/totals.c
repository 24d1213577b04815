/* Adds items to a struct bt_totals, and names the reasons that it counts. */
#include "decoder/history/walker.h"
#include "decoder/lbr/stack.h"

const char *bt_reason_text(enum bt_reason reason)
{
	static const char *const texts[BT_REASON_COUNT] = {
		[BT_REASON_NONE] = "",
		[BT_GAP_OVERFLOW] = "trace overflow",
		[BT_GAP_LOST_DATA] = "trace data was not saved",
		[BT_GAP_NO_CODE] = "missing code",
		[BT_GAP_MISMATCH] = "trace does not match the code",
		[BT_GAP_BAD_PACKET] = "damaged or unsupported packet",
		[BT_GAP_TOO_LONG] = "over 4,194,304 branches without a PSB",
		[BT_GAP_UNEXPLAINED] = "the thread goes on elsewhere",
		[BT_REJECT_REPEATED] = "repeated entry",
		[BT_REJECT_BACKWARDS] = "run goes backwards",
		[BT_REJECT_IMPOSSIBLE] = "run does not fit the code",
		[BT_UNCHECKED_NO_CODE] = "no code to check the run",
		[BT_UNCHECKED_KERNEL] = "run crosses into the kernel",
	};

	return reason < BT_REASON_COUNT ? texts[reason] : "";
}

static void add_run(struct bt_totals *totals, const struct bt_item *run)
{
	const bool rejected =
		run->reason >= BT_REJECT_REPEATED && run->reason <= BT_REJECT_IMPOSSIBLE;

	totals->mispredicted += bt_item_has(run, BT_MISPREDICTED);
	totals->rejected_runs += rejected;
	totals->uncounted_loops += bt_item_has(run, BT_UNCOUNTED_LOOP);
	if (run->speculation == BT_SPEC_WRONG_PATH) {
		totals->wrong_path++;
	} else if (run->reason != BT_REJECT_REPEATED) {
		totals->instructions += run->insns;
		totals->branches += bt_item_has(run, BT_HAS_FROM | BT_HAS_TO);
		totals->cycles += run->cycles;
	}
}

void totals_add(struct bt_totals *totals, const struct bt_batch *batch)
{
	for (size_t i = 0; i < batch->count; i++) {
		const struct bt_item *item = &batch->items[i];

		totals->reasons[item->reason] += item->reason != BT_REASON_NONE;
		totals->gaps += item->type == BT_ITEM_GAP;
		totals->ptwrites += item->type == BT_ITEM_PTWRITE;
		if (item->type == BT_ITEM_RUN) {
			add_run(totals, item);
			totals->runs += batch->sample && bt_item_has(item, BT_HAS_START);
		} else if (item->type == BT_ITEM_PAUSE) {
			totals->pauses += item->kind != BT_KIND_START;
			totals->signals += item->kind == BT_KIND_SIGNAL;
			totals->paused_cycles += item->cycles;
		}
	}
	if (batch->sample) {
		totals->samples++;
		totals->entries += batch->sample->entry_count;
	}
	for (size_t i = 0; batch->sample && i < batch->sample->entry_count; i++) {
		totals->padding += is_padding(&batch->sample->entries[i]);
		totals->not_taken += batch->sample->entries[i].not_taken;
	}
}
