#include "gdb/session/histories.h"

#include "gdb/session/info_target.h"
#include "gdb/session/query.h"

#include <support/util.h>

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

/* The replay cannot outlive its recording. If GDB is still connected, it finds that out. */
static void show(struct session *session, struct bt_recording *recording)
{
	stub_reset(&session->stub);
	bt_index_free(session->index);
	session->index = NULL;
	session->recording = recording;
}

void histories_offer_files(struct session *session, struct history *history, const char *target)
{
	if (session_is_replaying(session) || !target_offer_files(history->recording, target))
		return;
	/* The index and the profile have to be made again. */
	if (history->recording == session->recording)
		show(session, history->recording);
	figures_free(&history->figures);
}

static void replace(struct session *session, struct history *history,
		    struct bt_recording *recording)
{
	if (history->recording && history->recording == session->recording)
		show(session, NULL);
	figures_free(&history->figures);
	bt_recording_close(history->recording);
	history->recording = recording;
}

static void adopt_incoming(struct session *session)
{
	if (!session->incoming)
		return;
	replace(session, &session->loaded, session->incoming);
	session->incoming = NULL;
	session->listed.tid = BT_NO_ID;
	session->listed.has_shown_column_note = false;
}

void histories_load(struct session *session, struct bt_recording *recording)
{
	bt_recording_close(session->incoming);
	session->incoming = recording;
	session->shows_live = false;
	if (!session_is_replaying(session))
		adopt_incoming(session);
}

struct history *histories_loaded(const struct call *call)
{
	struct session *session = call->session;
	const char *stale;

	adopt_incoming(session);
	stale = session->loaded.recording ? bt_recording_stale_file(session->loaded.recording)
					  : NULL;
	if (stale) {
		host_tell(call->host,
			  "%s has been overwritten since it was read; run btrace-load again",
			  stale);
		replace(session, &session->loaded, NULL);
	}
	return session->loaded.recording ? &session->loaded : NULL;
}

static void drop_snapshots(struct session *session)
{
	replace(session, &session->snapshot, NULL);
	bt_recording_close(session->tail);
	session->tail = NULL;
}

void histories_restart_live(struct session *session)
{
	drop_snapshots(session);
	arrivals_free(&session->arrivals);
	session->shows_live = session->live.pid != 0;
	session->listed.tid = BT_NO_ID;
	session->listed.has_shown_column_note = false;
}

/* All of them share their binaries, which are so read only once. */
static struct bt_recording *sibling_of(struct session *session)
{
	struct bt_recording *sibling = session->tail ? session->tail : session->snapshot.recording;

	if (!sibling || !bt_recording_stale_file(sibling))
		return sibling;
	drop_snapshots(session);
	return NULL;
}

static struct bt_recording *open_live(struct session *session, uint64_t bytes, bool *whole,
				      struct bt_error *error)
{
	const struct bt_open_options options = { .sibling = sibling_of(session),
						 .name = "the live history" };
	AUTO_CLOSE const int fd = memfd_create("btplug-history", MFD_CLOEXEC);
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (fd < 0)
		bt_fail_os(error, errno, "cannot read the live history");
	return fd >= 0 && live_write(&session->live, bytes, fd, whole, error)
		       ? bt_recording_open(path, &options, error)
		       : NULL;
}

/* Asking for a binary maps it, for as long as the live history lasts. */
void histories_hold_files(struct session *session, const char *target)
{
	struct bt_error ignored;
	bool whole;
	struct bt_recording *tail = open_live(session, 1, &whole, &ignored);

	if (!tail)
		return;
	target_offer_files(tail, target);
	bt_recording_close(session->tail);
	session->tail = tail;
}

static struct bt_recording *take_snapshot(const struct call *call, uint64_t bytes, bool *whole)
{
	struct bt_error error;
	struct bt_recording *recording = open_live(call->session, bytes, whole, &error);

	if (recording && bt_recording_summary(recording)->source == BT_SOURCE_NONE) {
		bt_recording_close(recording);
		recording = NULL;
		bt_fail(&error, "the live history is still empty: let the program run");
	}
	if (!recording)
		host_tell(call->host, "%s", error.message);
	return recording;
}

const struct bt_recording *histories_tail(const struct call *call, uint64_t bytes, bool *whole)
{
	struct bt_recording *tail = take_snapshot(call, bytes, whole);

	if (tail) {
		bt_recording_close(call->session->tail);
		call->session->tail = tail;
	}
	return tail;
}

bool histories_is_outdated(const struct session *session)
{
	return session->shows_live && session->snapshot_version != live_version(&session->live);
}

static struct history *current_snapshot(const struct call *call)
{
	struct session *session = call->session;
	struct bt_recording *recording;
	uint64_t version;
	bool whole;

	if (sibling_of(session) && session->snapshot.recording &&
	    (session_is_replaying(session) || !histories_is_outdated(session)))
		return &session->snapshot;
	version = live_version(&session->live);
	recording = take_snapshot(call, 0, &whole);
	if (!recording)
		return NULL;
	replace(session, &session->snapshot, recording);
	session->snapshot_version = version;
	return &session->snapshot;
}

bool histories_prepare(const struct call *call)
{
	struct session *session = call->session;
	const struct history *history;

	if (!session->shows_live && !session->loaded.recording && !session->incoming) {
		host_tell(
			call->host,
			"no recording is loaded; run btrace-load FILE first, or record the program with btrace-run");
		return false;
	}
	history = session->shows_live ? current_snapshot(call) : histories_loaded(call);
	if (history && history->recording != session->recording)
		show(session, history->recording);
	return history != NULL;
}

int32_t histories_live_thread(const struct call *call)
{
	const struct live *live = &call->session->live;
	const int32_t tid = live->pid && !live_has_ended(live) ? query_thread(call) : BT_NO_ID;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d", live->pid, tid);
	return access(path, F_OK) ? BT_NO_ID : tid;
}

void histories_tell_dropped(const struct call *call)
{
	if (call->session->shows_live && live_has_dropped(&call->session->live))
		host_tell(call->host,
			  "the buffer holds only the latest history; btrace-buffer sets its size.");
}

void histories_free(struct session *session)
{
	live_free(&session->live);
	histories_restart_live(session);
	replace(session, &session->loaded, NULL);
	bt_recording_close(session->incoming);
}
