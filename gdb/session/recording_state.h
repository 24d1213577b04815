/* The state of live recording: the history that is being recorded, and the user's settings. */
#ifndef GDB_SESSION_RECORDING_STATE_H
#define GDB_SESSION_RECORDING_STATE_H

#include "capture/live.h"
#include "gdb/proxy/proxy.h"
#include "gdb/stats/hit_tracker.h"

enum {
	DEFAULT_SOFTWARE_BUFFER = 32 << 20
};

struct recording_state {
	struct live live;
	struct proxy *proxy;              /* of the last run under the software recorder, or NULL */
	struct hit_trackers hit_trackers; /* for the annotated breakpoints in that history */
	struct map tids;                  /* of recorded threads, by GDB's global thread number */
	bool is_recording;     /* false before the first recording and after btrace-stop */
	uint64_t buffer_bytes; /* for the next recording; 0 for the default */
	uint64_t value_bytes;  /* likewise, for the log of values */
	bool wants_software;   /* whether the last btrace-run had --software or --values */
	bool declines_values;  /* whether it had --no-values */
	bool has_told_source;  /* whether the user has been told why the hardware is not used */
};

static inline uint64_t value_log_bytes(const struct recording_state *state)
{
	return state->value_bytes ? state->value_bytes : DEFAULT_VALUE_BYTES;
}

#endif
