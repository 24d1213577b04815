/*
 * Follows each thread's call stack through the selected history, and tells a listener when frames
 * are entered and left. The reported frames always nest, because a gap, the end of a sample and a
 * switch to another stack each leave all open frames.
 *
 * The exports use this walker because they need the inclusive cost of each frame.
 * decoder/paths/cfg_walk.c follows execution inside functions instead, and
 * plugin/history/call_rows.c lists calls as rows.
 */
#ifndef PLUGIN_EXPORT_CALLS_H
#define PLUGIN_EXPORT_CALLS_H

#include "plugin/export/export.h"

#include <btplug/callstack.h>

/* Cycles and nanoseconds count only where they are known. */
struct work {
	uint64_t insns;
	uint64_t cycles;
	uint64_t nanoseconds;
	uint64_t mispredicts;
};

static inline uint64_t work_weight(const struct work *work, enum weight weight)
{
	return weight == WEIGHT_CYCLES ? work->cycles
	       : weight == WEIGHT_NS   ? work->nanoseconds
				       : work->insns;
}

struct open_frame {
	uint64_t serial;
	/*
	 * How the frame was entered. It is BT_TRANSFER_OUTER_RETURN for a caller from before the
	 * history, and BT_TRANSFER_SWITCH for a frame that is resumed.
	 */
	enum bt_transfer how;
	uint32_t entry;  /* the site where the frame was entered */
	uint32_t caller; /* the site of its call, or NO_SITE */
	/*
	 * The site of the latest tail call into this frame, or NO_SITE. It differs from `caller`
	 * when tail calls form a cycle.
	 */
	uint32_t tail_caller;
	struct work before;
	/* For the listener's use. It starts as 0, and is reset when the thread is renamed. */
	uint64_t mark;
};

struct thread_calls {
	const struct bt_thread *thread;
	const char *comm;
	VEC(struct open_frame) frames; /* the innermost last */
	struct work done;
	uint64_t time; /* in nanoseconds; never decreases; 0 until known */
};

/* Returns the work that a frame and its callees have done so far. */
struct work work_within(const struct thread_calls *thread, const struct open_frame *frame);

/* Each callback may be NULL. A callback returns false on allocation failure. */
struct call_listener {
	/* In both callbacks, the frame is the last of `thread->frames`. */
	bool (*enter)(void *context, struct thread_calls *thread);
	bool (*leave)(void *context, struct thread_calls *thread);
	/*
	 * Code of one routine ran. It may differ from the innermost frame's routine, for example in
	 * a cold part.
	 */
	bool (*execute)(void *context, struct thread_calls *thread, uint32_t routine,
			const struct work *work);
	/* Called for a gap or a new sample, after the frames have been left. */
	bool (*interrupt)(void *context, struct thread_calls *thread, const struct bt_batch *batch,
			  const struct bt_item *item);
	/* Called at the end, once for each thread that had history. */
	bool (*finish)(void *context, struct thread_calls *thread);
	void *context;

	/*
	 * If true, a function that the history only returns to is reported as open from the start.
	 * This needs a second pass over a trace.
	 */
	bool wants_callers;
};

bool walk_calls(struct exporter *exporter, const struct call_listener *listener);

#endif
