/* What top looks at: a saved recording, or one that each update takes anew from a live source. */
#ifndef CLI_TOP_DATA_SOURCE_H
#define CLI_TOP_DATA_SOURCE_H

#include "cli/top/capture_host.h"
#include "cli/top/live.h"
#include "plugin/view/options.h"

struct subject {
	struct request request;
	pid_t pid;       /* to follow, or 0 */
	uint64_t delay;  /* milliseconds between updates */
	uint64_t window; /* milliseconds of history */

	struct text name;
	struct bt_recording *recording; /* NULL until a live source has said something */
	struct transcript opening;      /* its notes are what opening that had to tell */
	struct live *live;              /* NULL for a saved recording */
	struct live_state state;        /* as of the last update */
	uint64_t next_update;
	unsigned sharers;      /* recordings in a row that have shared their binaries */
	size_t first_binaries; /* how many the first of them had */
};

/* Waits for the first bytes of a pipe. False after telling why. */
bool subject_open(struct subject *subject, const struct host *host);
void subject_close(struct subject *subject);

bool subject_has_history(const struct subject *subject);
bool subject_wants_update(struct subject *subject);

/* Replaces the recording: free all that was made from it first. */
void subject_update(struct subject *subject);

/* Puts the next update off, so that at most half of the time goes to updates like this one. */
void subject_pace(struct subject *subject, uint64_t began);

/* Such as "3,740 samples, last 30.0 s". */
void subject_describe(const struct subject *subject, struct text *text);

#endif
