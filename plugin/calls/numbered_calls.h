/* Walks the numbered calls of a view's FUNC, whether it is one symbol or has several copies. */
#ifndef PLUGIN_CALLS_NUMBERED_CALLS_H
#define PLUGIN_CALLS_NUMBERED_CALLS_H

#include "plugin/view/job.h"

#include <btplug/copy_calls.h>

/* Set `leave` and `context`, and zero the rest. */
struct numbered_calls {
	bool (*leave)(void *context, const struct bt_copy_call *call);
	void *context;
	uint64_t count;
	uint64_t inlined_count;   /* of the calls */
	uint64_t resumed_count;   /* of the calls that ended, those that had been suspended */
	uint64_t suspended_count; /* of the others, those that were last seen to be suspended */
	uint64_t gaps;
};

/* Reports a failure. If the job was cancelled, this returns STATUS_OK. */
enum status numbered_calls_walk(struct job *job, struct numbered_calls *calls);

#endif
