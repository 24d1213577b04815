/*
 * The writing end of the spool (capture/software/spool_format.h). Once the disk is full
 * or btplug has stopped reading, all output is dropped and the program runs on.
 */
#ifndef CAPTURE_RECORDER_SPOOL_H
#define CAPTURE_RECORDER_SPOOL_H

#include <stdbool.h>

#include "capture/recorder/trace/encoder.h"
#include "capture/recorder/trace/shadow_stack.h"
#include "capture/software/spool_format.h"

/* The destination of one thread's packets. */
struct spool_stream {
	struct sink sink; /* first, so that refill can find the rest */
	struct spool_task task;
	struct spool_chunk *chunk; /* NULL before the first, and when output is dropped */
	size_t chunk_size;
	uint64_t chunk_offset;
	struct shadow_stack stack; /* stays empty without a flight recorder */
};

/* Takes over the descriptors that the options name. */
void spool_open(void);

struct spool_header *spool_shared_header(void);
int spool_trace_fd(void);

/* Returns the pid of the debugger that the program runs under, or 0. */
int32_t spool_debugger(void);
bool spool_debugger_lacks_xml(void);
void spool_note_stop(int32_t signal, bool is_in_call);

/* Call this before an exec of a program that is not recorded, and must not inherit the spool. */
void spool_close_on_exec(void);

/* Returns false before the spool is open, and once this process's output is dropped. */
bool spool_is_recording(void);

/* Stops recording this process and its future children, and tells the user why. */
void spool_give_up(const char *reason);

/* Call this before the program sets RLIMIT_FSIZE, while a note can still be written. */
void spool_expect_file_size_limit(uint64_t limit);

/* Returns a journal entry for the calling thread at the current time. */
struct spool_entry spool_entry_now(enum spool_kind kind);

/* Returns the time in nanoseconds. It increases strictly across all recorded processes. */
uint64_t spool_now(void);

/* Appends an entry to the journal, after filling in its size and name. */
void spool_write(struct spool_entry entry, const char *name);

struct spool_values *spool_values(void);

/*
 * Reserves room in the trace file for an image, and returns its offset or 0. A failure to write an
 * image does not end the recording.
 */
uint64_t spool_reserve(uint64_t size);
bool spool_write_reserved(uint64_t offset, const void *data, size_t size);

void spool_stream_open(struct spool_stream *stream, struct spool_task task);

/* Makes the packets so far part of the recording, whatever then happens to the process. */
void spool_stream_commit(struct spool_stream *stream);

/* Unmaps the stream's chunk without committing it, since after a fork it is the parent's. */
void spool_stream_close(struct spool_stream *stream);

#endif
