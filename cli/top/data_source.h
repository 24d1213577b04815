/*
 * The data that top shows: either a saved recording, or a live source from which each update opens
 * a new recording.
 */
#ifndef CLI_TOP_DATA_SOURCE_H
#define CLI_TOP_DATA_SOURCE_H

#include "cli/top/capture_host.h"
#include "cli/top/live.h"
#include "plugin/view/options.h"

struct data_source {
	struct request request;
	pid_t pid;       /* the process to follow, or 0 */
	uint64_t delay;  /* milliseconds between updates */
	uint64_t window; /* milliseconds of history */

	struct text name;
	struct bt_recording *recording; /* NULL until a live source has sent its header */
	struct capture_host open_notes; /* the messages from opening `recording` */
	struct live_reader *live;       /* NULL for a saved recording */
	struct live_reader_state state; /* as of the last update */
	uint64_t next_update;
	unsigned reuse_count;  /* how many successive recordings have reused the loaded binaries */
	size_t first_binaries; /* the number of binaries when they were last loaded afresh */
};

/*
 * Opens the source, which for a pipe waits for the first bytes. Returns false after reporting an
 * error.
 */
bool data_source_open(struct data_source *source, const struct host *host);
void data_source_close(struct data_source *source);

bool data_source_has_history(const struct data_source *source);
bool data_source_wants_update(struct data_source *source);

/*
 * Replaces the recording with the newest history. First free everything that was made from the old
 * recording.
 */
void data_source_update(struct data_source *source);

/*
 * Schedules the next update after one that started at `began`, so that updates take at most half of
 * the time.
 */
void data_source_pace(struct data_source *source, uint64_t began);

/* Appends a summary such as "3,740 samples, last 30.0 s". */
void data_source_describe(const struct data_source *source, struct text *text);

#endif
