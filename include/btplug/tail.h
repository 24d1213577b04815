/*
 * A tail is the end of a perf.data that is still arriving through a pipe. It
 * keeps the newest history, and of all that came before only what that still
 * needs: the header, and the mappings and names of the threads that live. So
 * its size does not depend on how long the stream has run.
 *
 * History is forgotten in pieces. A stamp says when bytes arrived, on any clock
 * that does not go back; pieces end where the stamp changes, so a coarse one is best.
 * One thread may use a tail at a time.
 */
#ifndef BTPLUG_TAIL_H
#define BTPLUG_TAIL_H

#include <btplug/error.h>

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct bt_tail;

enum {
	BT_STREAM_HEADER_SIZE = 16
};

/* Whether these first bytes, of which there may be fewer than that, can begin a stream. */
bool bt_may_be_stream(const void *bytes, size_t size);

/* It keeps about `limit` bytes of history, but always the newest piece. NULL if memory is short. */
struct bt_tail *bt_tail_new(size_t limit);
void bt_tail_free(struct bt_tail *tail);

/* Takes the next bytes, cut anywhere. After a failure it takes no more, and keeps what it has. */
bool bt_tail_add(struct bt_tail *tail, const void *bytes, size_t size, uint64_t stamp,
		 struct bt_error *error);

/*
 * Or takes the next of a series of perf.data files, each of which has the same events, new
 * history, and all the mappings and names so far. A tail takes either files or bytes.
 */
bool bt_tail_add_file(struct bt_tail *tail, int fd, uint64_t stamp, struct bt_error *error);

/* Forgets the history that arrived before `stamp`. */
void bt_tail_forget(struct bt_tail *tail, uint64_t stamp);

struct bt_tail_state {
	bool has_header;      /* so far that what is written would open */
	bool is_whole;        /* no history has been forgotten */
	bool ends_in_record;  /* of which the rest has not come */
	uint64_t first_stamp; /* of the history that is kept, if there is any */
	uint64_t size;        /* of that history; 0 if there is none */
	uint64_t changes;     /* grows whenever what would be written changes */
};

struct bt_tail_state bt_tail_state(const struct bt_tail *tail);

/* Writes what is kept as a perf.data, for bt_recording_open. */
bool bt_tail_write(const struct bt_tail *tail, int fd, struct bt_error *error);

#ifdef __cplusplus
}
#endif

#endif
