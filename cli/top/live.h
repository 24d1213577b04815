/*
 * History that is still arriving, from a pipe or from a traced process. A reader thread keeps the
 * newest part, so the source never waits for the screen. If top is slower than the source, it shows
 * less history, but always the newest.
 */
#ifndef CLI_TOP_LIVE_H
#define CLI_TOP_LIVE_H

#include <btplug/recording.h>

#include <sys/types.h>

struct live_reader;

/*
 * Both functions start the reader thread, and return NULL on failure. History is kept for `window`
 * milliseconds. The caller still owns `fd`.
 */
struct live_reader *live_reader_from_pipe(int fd, uint64_t window, struct bt_error *error);
struct live_reader *live_reader_from_process(pid_t pid, uint64_t window, struct bt_error *error);

/* Accepts NULL. */
void live_reader_free(struct live_reader *live);

/* Returns why the preferred source could not be used for the process, or NULL. */
const char *live_reader_passed_over(const struct live_reader *live);

/* Forgets the history so far. */
void live_reader_reset(struct live_reader *live);

struct live_reader_state {
	uint64_t changes; /* increases whenever live_reader_open would give something different */
	bool can_open;
	bool has_ended;
	bool has_failed; /* implies has_ended */
	struct bt_error failure;
	uint64_t span; /* milliseconds of history kept; 0 if nothing has been dropped */
};

/* Returns the current state, after dropping history that is older than the window. */
struct live_reader_state live_reader_state(struct live_reader *live);

/* Opens a copy of the kept history as a recording. Returns NULL on failure. */
struct bt_recording *live_reader_open(struct live_reader *live,
				      const struct bt_open_options *options,
				      struct bt_error *error);

#endif
