/*
 * The history of a process that is being debugged, from the hardware or from the
 * software recorder. It is bounded, and outlasts the process.
 */
#ifndef CAPTURE_LIVE_H
#define CAPTURE_LIVE_H

#include "capture/pmu/tracer.h"
#include "capture/software/debuggee.h"

/* All zeroes is none. At most one of the pointers is set. */
struct live {
	struct tracer *tracer;
	struct debuggee *debuggee;
	pid_t pid;
};

/* These replace what `live` held; the second even if it fails. */
bool live_trace(struct live *live, const struct tracer_options *options, struct bt_error *error);
bool live_launch(struct live *live, const struct debuggee_options *options, struct bt_error *error);
void live_free(struct live *live);

/* Changes whenever there is new history. */
uint64_t live_version(const struct live *live);

/* How many bytes the history has ever had; 0 if that is not known. */
uint64_t live_size(const struct live *live);

/*
 * The `tail_bytes` for a reader that has read each thread up to `time` or later, when the history
 * had `size`. That tail begins with some of what it knows. It is 0, for all, if both are.
 */
uint64_t live_tail_since(const struct live *live, uint64_t size, uint64_t time);

bool live_has_dropped(const struct live *live);
bool live_has_ended(const struct live *live);

/*
 * Writes a perf.data to an empty file. Unless `tail_bytes` is 0, it has only about that much
 * of each stream, at a cost that does not grow with the history. `*whole` says if that is all.
 */
bool live_write(const struct live *live, uint64_t tail_bytes, int fd, bool *whole,
		struct bt_error *error);

/* Writes all of it, and leaves an earlier file whole if that fails. */
bool live_save(const struct live *live, const char *path, struct bt_error *error);

#endif
