/*
 * The two histories that commands can show: the recording from btrace-load, and the history of
 * the live process. The live history is read through a snapshot, an ordinary recording that is
 * made again whenever the process has run on.
 *
 * A replay points into the shown recording and its index, so replacing either ends the replay.
 */
#ifndef GDB_SESSION_HISTORIES_H
#define GDB_SESSION_HISTORIES_H

#include "gdb/session/call.h"
#include "gdb/stats/breakpoint_stats.h"
#include "gdb/stats/occurrences.h"

#include <btplug/index.h>

struct history {
	struct bt_recording *recording; /* or NULL */
	struct breakpoint_stats stats;
};

struct histories {
	struct history loaded;
	struct bt_recording *incoming; /* replaces `loaded` once GDB has left the replay */
	unsigned truncations;          /* truncation_count at the last btrace-load */
	struct history snapshot;
	uint64_t snapshot_version; /* live_version at the time of the snapshot */
	struct bt_recording *tail; /* a snapshot of only the end of the live history */
	bool shows_live;
	struct bt_recording *shown;     /* that of `loaded` or of `snapshot`, or NULL */
	struct bt_index *index;         /* of `shown`; NULL until histories_index builds it */
	uint64_t index_version;         /* changes whenever the index is dropped */
	struct results results;         /* of `shown` */
	struct occurrences occurrences; /* of a path in `results` */
};

/*
 * Brings `shown` up to date, except that a snapshot stays as it is during a replay. Reports the
 * error and returns false if there is nothing to show.
 */
bool histories_prepare(const struct call *call);

static inline struct history *histories_shown(struct histories *histories)
{
	return histories->shows_live ? &histories->snapshot : &histories->loaded;
}

/* Returns the index of `shown`, built on first use, or NULL after reporting the error. */
struct bt_index *histories_index(const struct call *call);

/* Takes ownership of a recording, and shows it as soon as GDB has left the replay. */
void histories_load(const struct call *call, struct bt_recording *recording);

/*
 * Returns the loaded history, or NULL if there is none. If one of its files has been overwritten,
 * reports that, unloads the history and returns NULL.
 */
struct history *histories_loaded(const struct call *call);

/* Drops the snapshots when a new live recording begins, and makes that one the shown history. */
void histories_restart_live(const struct call *call);

/* Returns whether the live history is shown and has grown since the snapshot. */
bool histories_is_outdated(const struct call *call);

/*
 * Supplies GDB's program and libraries for binaries that are missing at their recorded paths.
 * `target` is the output of "info target".
 */
void histories_offer_files(const struct call *call, struct history *history, const char *target);

/*
 * Returns a fresh snapshot of the end of the live history, which must exist, or NULL after
 * reporting the error. It is valid until the next call. live_write explains `bytes` and `whole`.
 */
const struct bt_recording *histories_tail(const struct call *call, uint64_t bytes, bool *whole);

/* Maps the binaries of the live history, so that it stays readable if the user rebuilds them. */
void histories_hold_files(const struct call *call, const char *target);

/* These return the tid and the pid of GDB's selected thread if it is recorded, else BT_NO_ID. */
int32_t histories_live_thread(const struct call *call);
int32_t histories_live_process(const struct call *call);

/* Like histories_live_thread, but asks GDB only about a thread that it has not seen before. */
int32_t histories_stopped_thread(const struct call *call, const struct selected_stop *stop);

/* Prints a note if the live history is shown and its beginning has left the buffer. */
void histories_tell_dropped(const struct call *call);

void histories_free(struct histories *histories);

#endif
