/*
 * Records a running process with Intel PT or LBR, through perf_event_open. All threads are traced,
 * in user mode. The history remains after the process has exited. A tracer starts no thread and
 * takes no lock, so calls on one tracer must not overlap. docs/recording.md lists what it assumes
 * of the kernel.
 */
#ifndef CAPTURE_PMU_TRACER_H
#define CAPTURE_PMU_TRACER_H

#include <stdint.h>
#include <sys/types.h>

#include <btplug/error.h>

enum {
	TRACER_MAX_BUFFER = 1 << 30
};

struct tracer;
struct breakpoint_hit;

struct tracer_options {
	pid_t pid;             /* the process, or any of its threads */
	uint64_t buffer_bytes; /* bounds the history of each CPU; 0 for the default */
	bool follows_children; /* trace the processes that it starts too */
	bool prefers_samples;  /* try LBR before PT */
	bool streams;          /* keep history until tracer_take collects it */
};

/* Returns true if this user can trace a process here, by trying on the calling thread. */
bool tracer_probe(struct bt_error *why_not);

/*
 * Returns NULL on failure. The error says whether hardware or permission is missing, and the
 * remedy.
 */
struct tracer *tracer_start(const struct tracer_options *options, struct bt_error *error);

/* Returns a static string such as "Intel PT with cycle counts" or "LBR samples". */
const char *tracer_name(const struct tracer *tracer);

/* Returns why a better source that this machine has could not be used, or NULL. */
const char *tracer_passed_over(const struct tracer *tracer);

/* Returns true for LBR, whose history has only some branches and ends at the last sample. */
bool tracer_has_samples(const struct tracer *tracer);

/* Returns the buffer size: a power of two, smaller than requested if no more could be locked. */
uint64_t tracer_buffer_bytes(const struct tracer *tracer);

/*
 * Returns a descriptor that becomes readable when tracer_drain has work, and once when the process
 * exits. Poll it while the process runs: if the kernel's rings fill up, history is lost.
 */
int tracer_descriptor(const struct tracer *tracer);

/* Moves sideband and samples out of the kernel's rings, into bounded memory. */
void tracer_drain(struct tracer *tracer);

/*
 * Returns a number that changes when there is new history. With PT, it changes at the latest when
 * the thread stops or sleeps. The call is cheap.
 */
uint64_t tracer_version(struct tracer *tracer);

/*
 * Writes a complete perf.data to `fd`, an empty, seekable file. Unless `tail_bytes` is 0, the file
 * has only about that much from the end of each CPU's history, and the cost is proportional. Sets
 * `*whole` if nothing was left out. The oldest part of a tail can have gaps that a longer tail does
 * not. PT reaches the instruction at which a thread is stopped; a running thread is not traced
 * while the rings are copied.
 */
bool tracer_write(struct tracer *tracer, uint64_t tail_bytes, int fd, bool *whole,
		  struct bt_error *error);

/* Returns a `tail_bytes` with which PT begins well before `time`, or 0 if all of it is needed. */
uint64_t tracer_tail_since(struct tracer *tracer, uint64_t time);

/*
 * Writes a complete perf.data with about the latest `total_bytes` of all CPUs together. If `end`
 * is not NULL, the history ends there, and the call fails if that moment has been overwritten.
 */
bool tracer_write_latest(struct tracer *tracer, uint64_t total_bytes, struct breakpoint_hit *end,
			 int fd, struct bt_error *error);

/* Adds the files that the process has mapped to perf's build-id cache. */
bool tracer_cache_binaries(const struct tracer *tracer, struct bt_error *error);

/* Returns true if some history had been overwritten or lost when the rings were last drained. */
bool tracer_has_dropped(const struct tracer *tracer);

/*
 * For `streams`: writes a complete perf.data of what has arrived since the last call, which may be
 * nothing. When PT fills its ring, tracing pauses until the next call.
 */
bool tracer_take(struct tracer *tracer, int fd, struct bt_error *error);

/* Returns true if the process has exited. */
bool tracer_has_ended(struct tracer *tracer);

/* Stops recording permanently. The history stays, but the PMU and the locked memory are freed. */
void tracer_stop(struct tracer *tracer);

/* Accepts NULL. */
void tracer_free(struct tracer *tracer);

#endif
