/*
 * The last stage of a walk, whatever the source: it classifies pauses, applies
 * the selection, and hands batches to the visitor or adds them up.
 */
#ifndef DECODER_HISTORY_WALKER_H
#define DECODER_HISTORY_WALKER_H

#include "decoder/history/pauses.h"
#include "decoder/history/recording.h"
#include "decoder/pt/merge.h"

struct walker {
	const struct bt_recording *recording;
	const struct bt_walk *walk;
	struct bt_totals *totals; /* if not NULL, takes the place of the visitor */
	bool may_have_holes;
	struct walked_thread {
		struct thread_trail trail;
		bool settled; /* its items no longer depend on what a window left out */
		bool counted;
	} * threads;
};

/* Both return false when the visitor has had enough. */
bool walker_take_piece(void *context, struct piece *piece);
bool walker_deliver(struct walker *walker, struct bt_batch batch);

/* For LBR and fed recordings. */
enum bt_walk_end walk_samples(struct walker *walker, struct bt_error *error);

void totals_add(struct bt_totals *totals, const struct bt_batch *batch);

#endif
