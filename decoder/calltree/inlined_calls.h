/*
 * Reports inlined calls to a call listener. They lie above their function's call among a thread's
 * open calls, and each lasts for as long as consecutive instructions belong to its copy.
 */
#ifndef DECODER_CALLTREE_INLINED_CALLS_H
#define DECODER_CALLTREE_INLINED_CALLS_H

#include "decoder/base/key_table.h"

#include <btplug/calltree.h>

/* Consecutive instructions of a run that have the same inlined calls. */
struct inlined_part {
	uint64_t start;
	uint32_t insns;
	uint32_t frame_count;
	size_t first_frame; /* an index of inlined_runs.frames, which has the outermost first */
};

struct inlined_run {
	size_t first_part;
	size_t part_count;
};

/* A cache of the parts of each distinct run. Zero-initialize to get an empty one. */
struct inlined_runs {
	struct key_table keys;
	VEC(struct inlined_run) runs;
	VEC(struct inlined_part) parts;
	VEC(const struct bt_source_frame *) frames;
	bool failed;
};

struct call_walker;
struct calling_thread;

/* These return false on allocation failure. */

/* Adds a run's work to its thread, and enters and leaves inlined calls on the way. */
bool inlined_calls_take_run(struct call_walker *walker, struct calling_thread *thread,
			    const struct bt_item *run, struct bt_work work);

/* Leaves the inlined calls that lie above the thread's innermost real call. */
bool inlined_calls_leave(struct call_walker *walker, struct calling_thread *thread, bool has_ended);

void inlined_runs_free(struct inlined_runs *runs);

#endif
