/*
 * The history of a process that is being debugged, whether the hardware or the software recorder
 * makes it. The history has a bounded size, and remains after the process has exited.
 */
#ifndef CAPTURE_LIVE_H
#define CAPTURE_LIVE_H

#include "capture/pmu/tracer.h"
#include "capture/software/debuggee.h"

/* Zero-initialize to get an empty history. At most one of the pointers is set. */
struct live {
	struct tracer *tracer;
	struct debuggee *debuggee;
	pid_t pid;
};

/*
 * These start a new history, in hardware or in software, in place of the old one. If they fail,
 * live_trace keeps the old history and live_launch does not.
 */
bool live_trace(struct live *live, const struct tracer_options *options, struct bt_error *error);
bool live_launch(struct live *live, const struct debuggee_options *options, struct bt_error *error);
void live_free(struct live *live);

/*
 * Returns true if the hardware can be used. Stops a recording in hardware, and keeps its history.
 */
bool live_probe(struct live *live, struct bt_error *why_not);

/* Returns a number that changes whenever there is new history. */
uint64_t live_version(const struct live *live);

/* Returns how many bytes have been recorded, overwritten ones included, or 0 if unknown. */
uint64_t live_size(const struct live *live);

/*
 * Returns the `tail_bytes` that an incremental reader should pass to live_write. The reader has
 * seen every thread up to `time` or later, and live_size was `size` then. The tail overlaps what
 * the reader has seen. If `size` and `time` are 0, the result is 0, which means the whole history.
 */
uint64_t live_tail_since(const struct live *live, uint64_t size, uint64_t time);

bool live_has_dropped(const struct live *live);
bool live_has_ended(const struct live *live);

/*
 * Writes a perf.data to an empty file. Unless `tail_bytes` is 0, the file has only about that much
 * from the end of each stream, and the cost does not grow with the history. Sets `*whole` if
 * nothing was left out.
 */
bool live_write(const struct live *live, uint64_t tail_bytes, int fd, bool *whole,
		struct bt_error *error);

/* Writes the whole history to `path`. If that fails, an earlier file of that name is intact. */
bool live_save(const struct live *live, const char *path, struct bt_error *error);

#endif
