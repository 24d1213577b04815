/*
 * A merged recording has no trace, samples or timeline of its own. Whatever
 * reads those goes through its members in turn.
 */
#ifndef DECODER_RECORDING_MERGE_H
#define DECODER_RECORDING_MERGE_H

#include "decoder/history/walker.h"

/* walk_with_census, or with `totals` bt_history_count, of each member. */
enum bt_walk_end merged_walk(const struct bt_recording *merged, const struct bt_walk *walk,
			     struct bt_totals *totals, struct run_counter *run_counter,
			     struct bt_error *error);

#endif
