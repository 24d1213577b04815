/* The state of one run of `btplug record`, which the hardware and software sources share. */
#ifndef CAPTURE_COMMON_CAPTURE_H
#define CAPTURE_COMMON_CAPTURE_H

#include <stdint.h>
#include <stdio.h>

#include "capture/common/atomic_file.h"
#include "capture/common/process.h"

struct capture {
	const char *const *command; /* ends with NULL; NULL with `pid` */
	pid_t pid;                  /* a running process to attach to, or 0 */
	uint64_t buffer_bytes;      /* how much of the latest trace to keep; 0 keeps all */
	uint64_t value_bytes;       /* the size of each process's log of values, or 0 */
	const char *trigger;        /* the function whose call ends the recording, or NULL */
	uint64_t trigger_count;     /* which call, from 1 */
	bool skips_cache;           /* binaries are not copied to the build-id cache */
	const char *name;           /* of the output, as the user gave it */
	struct atomic_file output;  /* unless triggered, a source that succeeds leaves a draft */
	struct signal_state signals;
	FILE *notes;            /* takes warnings that do not stop the recording */
	unsigned snapshots;     /* the number in the name of the latest snapshot */
	bool is_triggered;      /* the output has been written, at the trigger */
	bool has_found_trigger; /* some mapped file has the trigger's function */
	uint64_t trigger_calls; /* how often that function has been called */
	bool has_samples;       /* the recording has LBR samples, not every branch */
	int status;             /* the command's exit status, once it has run */
	int killed_by;          /* the signal that ended the command, or 0 */
};

/* Writes a complete perf.data to `fd`, an empty file. */
typedef bool capture_writer(const void *context, int fd, struct bt_error *error);

/* Gives the draft the output's name, and tells the user. */
bool capture_keep(struct capture *capture, struct bt_error *error);

/* Writes OUTPUT.N, with the next N from 1 for which no file exists, and tells the user. */
bool capture_save_snapshot(struct capture *capture, capture_writer *fill, const void *context,
			   struct bt_error *error);

/*
 * Tells the user at once why recording has stopped, since the command may run on for hours. Then
 * replaces `error` with the message for the end of the run.
 */
void capture_tell_failure(const struct capture *capture, struct bt_error *error);

/* Writes the output at once, tells the user, and sets `is_triggered`. */
bool capture_save_trigger(struct capture *capture, capture_writer *fill, const void *context,
			  struct bt_error *error);

/* Tells the user that the build-id cache could not be filled, which leaves the recording intact. */
void capture_note_cache_failure(const struct capture *capture, const struct bt_error *why);

#endif
