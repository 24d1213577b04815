/*
 * The trace says only that tracing came on. What that was (a plain resume, a
 * signal, the return from one, an exec) follows from where the same thread
 * left off, which may have been on another CPU.
 */
#ifndef DECODER_HISTORY_PAUSES_H
#define DECODER_HISTORY_PAUSES_H

#include "decoder/sideband/timeline.h"

/* All zeroes for a thread that has shown nothing yet. */
struct last_seen {
	bool seen;
	struct bt_item last;
	const struct bt_space *space;
	uint32_t program;
};

/*
 * Sets the kind of `first`, if it is a pause. With
 * `may_have_holes`, part of the thread's history can be missing without a gap
 * to say so; then false means that this seems to be such a place.
 */
bool pause_classify(const struct last_seen *last_seen, const struct context *context,
		    struct bt_item *first, bool may_have_holes);

/* Whether a gap only goes on with the one that the thread is already in. */
bool gap_repeats(const struct last_seen *last_seen, const struct bt_item *gap);

void last_seen_update(struct last_seen *last_seen, const struct context *context,
		      const struct bt_item *last);

#endif
