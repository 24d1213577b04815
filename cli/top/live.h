/*
 * History that is still arriving, from a pipe or from a process. A thread of
 * its own keeps the newest part, so that the source never waits for the screen.
 * Whoever is too slow for the source sees less of it, never an older part.
 */
#ifndef CLI_TOP_LIVE_H
#define CLI_TOP_LIVE_H

#include <btplug/recording.h>

#include <sys/types.h>

struct live;

/* History is kept for `window` milliseconds. The descriptor stays the caller's. */
struct live *live_from_pipe(int fd, uint64_t window, struct bt_error *error);
struct live *live_from_process(pid_t pid, uint64_t window, struct bt_error *error);

/* Accepts NULL. */
void live_free(struct live *live);

/* Forgets the history so far. */
void live_reset(struct live *live);

struct live_state {
	uint64_t changes; /* grows with any change to what live_open gives */
	bool can_open;
	bool has_ended;
	bool has_failed; /* which has ended it */
	struct bt_error failure;
	uint64_t span; /* the milliseconds of history that are kept; 0 if that is all there was */
};

/* Also forgets what has grown too old. */
struct live_state live_state(struct live *live);

/* What is kept now, as a recording of its own. */
struct bt_recording *live_open(struct live *live, const struct bt_open_options *options,
			       struct bt_error *error);

#endif
