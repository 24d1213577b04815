/*
 * Classifies pauses. The trace says only that tracing came on. Whether that was a plain resume, a
 * signal, the return from a signal, or an exec follows from where the same thread left off, which
 * may have been on another CPU.
 */
#ifndef DECODER_HISTORY_PAUSES_H
#define DECODER_HISTORY_PAUSES_H

#include "decoder/sideband/timeline.h"

/* A thread's latest item and its context. Zero-initialize for a thread that has none yet. */
struct last_seen {
	bool seen;
	struct bt_item last;
	const struct bt_space *space;
	uint32_t program;
};

/*
 * Sets the kind of `first`, if it is a pause. `may_have_holes` says that part of the thread's
 * history can be missing with no gap to mark it. Returns false if that seems to have happened here.
 */
bool pause_classify(const struct last_seen *last_seen, const struct context *context,
		    struct bt_item *first, bool may_have_holes);

/* Whether a gap only continues the gap for missing code that the thread is already in. */
bool gap_repeats(const struct last_seen *last_seen, const struct bt_item *gap);

void last_seen_update(struct last_seen *last_seen, const struct context *context,
		      const struct bt_item *last);

#endif
