/*
 * The histories that GDB's commands can show: a recording that was loaded, and that
 * of the live process. The latter is a recording too, made anew when it has grown.
 */
#ifndef GDB_SESSION_HISTORIES_H
#define GDB_SESSION_HISTORIES_H

#include "gdb/session/session.h"

/* Brings session->recording up to date, unless it is being replayed. False after telling why. */
bool histories_prepare(const struct call *call);

static inline struct history *histories_shown(struct session *session)
{
	return session->shows_live ? &session->snapshot : &session->loaded;
}

/* Takes a recording over. It is shown once GDB has left the replay. */
void histories_load(struct session *session, struct bt_recording *recording);

/* The loaded one, or NULL; also, after telling why, if a file of it has been overwritten. */
struct history *histories_loaded(const struct call *call);

/* Forgets the live history's recordings, and shows the next. */
void histories_restart_live(struct session *session);

/* Whether the process has gone on since session->recording was made of it. */
bool histories_is_outdated(const struct session *session);

/* Offers GDB's files (see target.h) for binaries that are not where they were recorded. */
void histories_offer_files(struct session *session, struct history *history, const char *target);

/*
 * As live_write's, up to date, and valid until the next call. NULL after telling why.
 * There must be a live history.
 */
const struct bt_recording *histories_tail(const struct call *call, uint64_t bytes, bool *whole);

/* Keeps those of GDB's files that the live history has, should they be built anew. */
void histories_hold_files(struct session *session, const char *target);

/* The selected thread if it is one of the live history's; else BT_NO_ID. */
int32_t histories_live_thread(const struct call *call);

/* Says so if the live history has lost its beginning. */
void histories_tell_dropped(const struct call *call);

void histories_free(struct session *session);

#endif
