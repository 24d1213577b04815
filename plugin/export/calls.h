/*
 * Follows each thread's call stack through the selected history, and reports
 * the frames that come and go. They always nest: a gap, a sample's end and a
 * switch to another stack leave all that are open.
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
	/* BT_TRANSFER_OUTER_RETURN of a caller from before the history, BT_TRANSFER_SWITCH of a
	 * frame that is taken up again. */
	enum bt_transfer how;
	uint32_t entry;  /* a site */
	uint32_t caller; /* the site of its call, or NO_SITE */
	/* Where tail calls go in a circle, `caller` stays, and this is the latest one; or NO_SITE.
	 */
	uint32_t tail_caller;
	struct work before;
	uint64_t mark; /* the listener's; 0 at first, and again when the thread is renamed */
};

struct thread_calls {
	const struct bt_thread *thread;
	const char *comm;
	VEC(struct open_frame) frames; /* the innermost last */
	struct work done;
	uint64_t time; /* nanoseconds, never falling; 0 until one is known */
};

/* What a frame and its callees have done so far. */
struct work work_within(const struct thread_calls *thread, const struct open_frame *frame);

/* Each function may be NULL, and returns false if memory is short. */
struct call_listener {
	/* The frame is the thread's last, both times. */
	bool (*enter)(void *context, struct thread_calls *thread);
	bool (*leave)(void *context, struct thread_calls *thread);
	/* Code of one routine ran. That need not be the last frame's: it may be its cold part. */
	bool (*execute)(void *context, struct thread_calls *thread, uint32_t routine,
			const struct work *work);
	/* A gap or a sample, after the frames were left. */
	bool (*interrupt)(void *context, struct thread_calls *thread, const struct bt_batch *batch,
			  const struct bt_item *item);
	/* Once for each thread that had history. */
	bool (*finish)(void *context, struct thread_calls *thread);
	void *context;

	/* A function that is only returned to is open from the start. A trace is read twice for it.
	 */
	bool wants_callers;
};

bool walk_calls(struct exporter *exporter, const struct call_listener *listener);

#endif
