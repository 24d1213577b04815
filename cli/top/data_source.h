/* What top looks at: a saved recording, or one that each update takes anew from a live source. */
#ifndef CLI_TOP_DATA_SOURCE_H
#define CLI_TOP_DATA_SOURCE_H

#include "cli/top/capture_host.h"
#include "cli/top/live.h"
#include "plugin/view/options.h"

struct data_source {
	struct request request;
	pid_t pid;       /* to follow, or 0 */
	uint64_t delay;  /* milliseconds between updates */
	uint64_t window; /* milliseconds of history */

	struct text name;
	struct bt_recording *recording; /* NULL until a live source has said something */
	struct capture_host open_notes; /* its notes are what opening that had to tell */
	struct live *live;              /* NULL for a saved recording */
	struct live_state state;        /* as of the last update */
	uint64_t next_update;
	unsigned reuse_count;  /* recordings in a row that have shared their binaries */
	size_t first_binaries; /* how many the first of them had */
};

/* Waits for the first bytes of a pipe. False after telling why. */
bool data_source_open(struct data_source *source, const struct host *host);
void data_source_close(struct data_source *source);

bool data_source_has_history(const struct data_source *source);
bool data_source_wants_update(struct data_source *source);

/* Replaces the recording: free all that was made from it first. */
void data_source_update(struct data_source *source);

/* Puts the next update off, so that at most half of the time goes to updates like this one. */
void data_source_pace(struct data_source *source, uint64_t began);

/* Such as "3,740 samples, last 30.0 s". */
void data_source_describe(const struct data_source *source, struct text *text);

#endif
