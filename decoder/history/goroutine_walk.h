/* Makes the look ahead of decoder/callstack/goroutines.h, when a call stack first asks for it. */
#ifndef DECODER_HISTORY_GOROUTINE_WALK_H
#define DECODER_HISTORY_GOROUTINE_WALK_H

#include "decoder/callstack/goroutines.h"

struct goroutine_walk {
	struct goroutine_source source;
	const struct bt_recording *recording;
	const struct bt_walk *walk; /* gives the jobs and the progress callback */
	struct goroutines found;
	bool is_done;
	bool has_failed;
};

/*
 * Returns a source for call stacks that see all the items of their threads, or NULL if the
 * recording is no trace.
 */
struct goroutine_source *goroutine_walk_init(struct goroutine_walk *goroutines,
					     const struct bt_recording *recording,
					     const struct bt_walk *walk);
void goroutine_walk_free(struct goroutine_walk *goroutines);

#endif
