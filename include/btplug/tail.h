/*
 * A bounded buffer of a perf.data that is still arriving through a pipe. The buffer, called a tail,
 * keeps the newest history. Of older data it keeps only what that history needs: the header, and
 * the mappings and names of live threads. Its size therefore does not grow with the stream.
 *
 * History is discarded in pieces. A stamp is the time at which bytes arrived, on any monotonic
 * clock. A piece ends where the stamp changes, so a coarse clock is best. Only one thread may use a
 * tail at a time.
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

/* Returns true if these bytes can begin a piped perf.data. They may be less than a whole header. */
bool bt_may_be_stream(const void *bytes, size_t size);

/*
 * Creates a tail that keeps about `limit` bytes of history, and always at least the newest piece.
 * Returns NULL on allocation failure.
 */
struct bt_tail *bt_tail_new(size_t limit);
void bt_tail_free(struct bt_tail *tail);

/*
 * Adds the next bytes of the stream, which may end anywhere. After a failure the tail accepts no
 * more, but keeps what it has.
 */
bool bt_tail_add(struct bt_tail *tail, const void *bytes, size_t size, uint64_t stamp,
		 struct bt_error *error);

/*
 * Adds the next of a series of perf.data files. Each file has the same events, new history, and all
 * mappings and names so far. Do not mix this with bt_tail_add on one tail.
 */
bool bt_tail_add_file(struct bt_tail *tail, int fd, uint64_t stamp, struct bt_error *error);

/* Discards the history that arrived before `stamp`. The next call that adds reports any failure. */
void bt_tail_forget(struct bt_tail *tail, uint64_t stamp);

struct bt_tail_state {
	bool has_header;      /* enough has arrived for bt_tail_write's output to open */
	bool is_whole;        /* no history has been discarded */
	bool ends_in_record;  /* the last record has not arrived in full */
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
