/*
 * Records a running process with the processor's own tracing, through
 * perf_event_open: every thread, in user mode, and no child process. History
 * outlives the process. A tracer starts no thread and takes no lock, so calls
 * on one must not overlap. docs/recording.md has what it assumes of the kernel.
 */
#ifndef CAPTURE_PMU_TRACER_H
#define CAPTURE_PMU_TRACER_H

#include <stdint.h>
#include <sys/types.h>

#include <btplug/error.h>

struct tracer;

struct tracer_options {
	pid_t pid;             /* or any thread of it */
	uint64_t buffer_bytes; /* bounds the history of each CPU; 0 for the default */
	bool prefers_samples;  /* LBR before PT */
	bool streams;          /* for tracer_take: nothing is overwritten before it is taken */
};

/* Whether this user could trace a process here. It tries, on the calling one. */
bool tracer_probe(struct bt_error *why_not);

/* The error tells missing hardware from missing permission, and how to get the latter. */
struct tracer *tracer_start(const struct tracer_options *options, struct bt_error *error);

/* Such as "Intel PT with cycle counts" or "LBR samples". It outlives the tracer. */
const char *tracer_name(const struct tracer *tracer);

/* Samples are not every branch, and their history ends at the last one taken. */
bool tracer_has_samples(const struct tracer *tracer);

/* The bound in force: a power of two, and less than was asked if no more could be locked. */
uint64_t tracer_buffer_bytes(const struct tracer *tracer);

/*
 * Becomes readable when tracer_drain has work, and once when the process has gone. Poll it
 * while the process runs: if the kernel's rings fill up, history is lost.
 */
int tracer_descriptor(const struct tracer *tracer);

/* Moves sideband and samples out of the kernel's rings, into bounded memory. */
void tracer_drain(struct tracer *tracer);

/* Cheap. Changes with new history; with PT, by the time that its thread stops or sleeps. */
uint64_t tracer_version(struct tracer *tracer);

/*
 * Writes a complete perf.data to `fd`, an empty, seekable file. Unless `tail_bytes` is 0, it
 * has only about that much from the end of each CPU's history, and costs no more than that.
 * `*whole` says that this left out nothing. A tail's oldest part can have gaps, which a longer one
 * closes. PT reaches the instruction at which a thread is stopped; a thread that runs meanwhile is
 * not traced while the rings are copied.
 */
bool tracer_write(struct tracer *tracer, uint64_t tail_bytes, int fd, bool *whole,
		  struct bt_error *error);

/* The `tail_bytes` with which PT begins well before `time`; 0 if that takes all of it. */
uint64_t tracer_tail_since(struct tracer *tracer, uint64_t time);

/* Whether some history has been overwritten or lost, as of the last call that drained. */
bool tracer_has_dropped(const struct tracer *tracer);

/*
 * With `streams`: writes a complete perf.data of what has come since the last take, which may
 * be nothing. PT that fills its ring pauses until the next take.
 */
bool tracer_take(struct tracer *tracer, int fd, struct bt_error *error);

/* Whether the process has gone. */
bool tracer_has_ended(struct tracer *tracer);

/* Ends recording for good, and keeps the history. */
void tracer_stop(struct tracer *tracer);

/* Accepts NULL. */
void tracer_free(struct tracer *tracer);

#endif
