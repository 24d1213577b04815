#include "gdb/session/histories.h"

#include "capture/common/proc.h"
#include "gdb/session/info_target.h"
#include "gdb/session/last_listing.h"
#include "gdb/session/query.h"
#include "gdb/session/recording_state.h"
#include "gdb/session/replay_state.h"
#include "plugin/view/truncation.h"

#include <support/util.h>

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

/* Also ends the replay, which points into the old index. A connected GDB sees the stub hang up. */
static void show(const struct call *call, struct bt_recording *recording)
{
	stub_reset(&call->replay->stub);
	bt_index_free(call->histories->index);
	call->histories->index = NULL;
	occurrences_free(&call->histories->occurrences);
	results_free(&call->histories->results);
	call->histories->index_version++;
	call->histories->shown = recording;
	call->replay->stub.recording = recording;
}

void histories_offer_files(const struct call *call, struct history *history, const char *target)
{
	if (replay_is_active(call->replay) || !target_offer_files(history->recording, target))
		return;
	/*
	 * More code can be decoded with the new files, so the index and the profile are outdated.
	 */
	if (history->recording == call->histories->shown)
		show(call, history->recording);
	breakpoint_stats_free(&history->stats);
}

static void replace(const struct call *call, struct history *history,
		    struct bt_recording *recording)
{
	if (history->recording && history->recording == call->histories->shown)
		show(call, NULL);
	breakpoint_stats_free(&history->stats);
	bt_recording_close(history->recording);
	history->recording = recording;
}

static void adopt_incoming(const struct call *call)
{
	if (!call->histories->incoming)
		return;
	replace(call, &call->histories->loaded, call->histories->incoming);
	call->histories->incoming = NULL;
	listing_forget_selection(call->listing);
}

void histories_load(const struct call *call, struct bt_recording *recording)
{
	bt_recording_close(call->histories->incoming);
	call->histories->incoming = recording;
	call->histories->truncations = truncation_count();
	call->histories->shows_live = false;
	if (!replay_is_active(call->replay))
		adopt_incoming(call);
}

/* Says why, and returns true, if the loaded recording must not be read any more. */
static bool tell_if_unusable(const struct call *call, struct bt_recording *recording)
{
	const char *stale = bt_recording_stale_file(recording);
	struct bt_error error;

	if (stale)
		host_tell(call->host,
			  "%s has been overwritten since it was read; run btrace-load again",
			  stale);
	else if (call->histories->truncations != truncation_count())
		host_tell(
			call->host,
			"a file has been truncated since the recording was loaded; run btrace-load again");
	else if (!bt_recording_check(recording, &error))
		host_tell(
			call->host,
			"memory ran out while the recording's binaries were read; run btrace-load again");
	else
		return false;
	return true;
}

struct history *histories_loaded(const struct call *call)
{
	struct history *loaded = &call->histories->loaded;

	adopt_incoming(call);
	if (!loaded->recording || !tell_if_unusable(call, loaded->recording))
		return loaded->recording ? loaded : NULL;
	/* If the stub hung up now, GDB would notice only in a later command, which would fail. */
	if (replay_is_active(call->replay) && loaded->recording == call->histories->shown)
		call->replay->stub.is_stale = true;
	else
		replace(call, loaded, NULL);
	return NULL;
}

static void drop_snapshots(const struct call *call)
{
	replace(call, &call->histories->snapshot, NULL);
	bt_recording_close(call->histories->tail);
	call->histories->tail = NULL;
}

void histories_restart_live(const struct call *call)
{
	drop_snapshots(call);
	hit_trackers_free(&call->recorder->hit_trackers);
	map_free(&call->recorder->tids);
	call->histories->shows_live = call->recorder->live.pid != 0;
	listing_forget_selection(call->listing);
}

/* Returns an earlier snapshot whose binaries the next can share, so that each is read only once. */
static struct bt_recording *sibling_of(const struct call *call)
{
	struct bt_recording *sibling =
		call->histories->tail ? call->histories->tail : call->histories->snapshot.recording;
	struct bt_error error;

	if (!sibling || (!bt_recording_stale_file(sibling) && bt_recording_check(sibling, &error)))
		return sibling;
	drop_snapshots(call);
	return NULL;
}

static struct bt_recording *open_live(const struct call *call, uint64_t bytes, bool *whole,
				      struct bt_error *error)
{
	const struct bt_open_options options = { .sibling = sibling_of(call),
						 .name = "the live history" };
	AUTO_CLOSE const int fd = memfd_create("btplug-history", MFD_CLOEXEC);
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (fd < 0)
		bt_fail_os(error, errno, "cannot read the live history");
	return fd >= 0 && live_write(&call->recorder->live, bytes, fd, whole, error)
		       ? bt_recording_open(path, &options, error)
		       : NULL;
}

/* Offering a file makes the recording map it, and later snapshots inherit the mapping. */
void histories_hold_files(const struct call *call, const char *target)
{
	struct bt_error ignored;
	bool whole;
	struct bt_recording *tail = open_live(call, 1, &whole, &ignored);

	if (!tail)
		return;
	target_offer_files(tail, target);
	bt_recording_close(call->histories->tail);
	call->histories->tail = tail;
}

static struct bt_recording *take_snapshot(const struct call *call, uint64_t bytes, bool *whole)
{
	struct bt_error error;
	struct bt_recording *recording = open_live(call, bytes, whole, &error);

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
		bt_recording_close(call->histories->tail);
		call->histories->tail = tail;
	}
	return tail;
}

bool histories_is_outdated(const struct call *call)
{
	return call->histories->shows_live &&
	       call->histories->snapshot_version != live_version(&call->recorder->live);
}

static struct history *current_snapshot(const struct call *call)
{
	struct bt_recording *recording;
	uint64_t version;
	bool whole;

	if (sibling_of(call) && call->histories->snapshot.recording &&
	    (replay_is_active(call->replay) || !histories_is_outdated(call)))
		return &call->histories->snapshot;
	version = live_version(&call->recorder->live);
	recording = take_snapshot(call, 0, &whole);
	if (!recording)
		return NULL;
	replace(call, &call->histories->snapshot, recording);
	call->histories->snapshot_version = version;
	return &call->histories->snapshot;
}

bool histories_prepare(const struct call *call)
{
	const struct history *history;

	if (!call->histories->shows_live && !call->histories->loaded.recording &&
	    !call->histories->incoming) {
		host_tell(
			call->host,
			"no recording is loaded; run btrace-load FILE first, or record the program with btrace-run");
		return false;
	}
	history = call->histories->shows_live ? current_snapshot(call) : histories_loaded(call);
	if (history && history->recording != call->histories->shown)
		show(call, history->recording);
	return history != NULL;
}

struct bt_index *histories_index(const struct call *call)
{
	const struct bt_walk walk = call_walk(call);
	struct bt_error error;

	if (!call->histories->index &&
	    !(call->histories->index = bt_index_new(call->histories->shown, &walk, &error)))
		host_tell(call->host, "%s", error.message);
	return call->histories->index;
}

static bool is_recorded(const struct recording_state *recorder, pid_t pid)
{
	if (recorder->live.debuggee)
		return pid && proxy_has_process(recorder->proxy, pid);
	return pid == recorder->live.pid && !live_has_ended(&recorder->live);
}

int32_t histories_live_thread(const struct call *call)
{
	const int32_t tid = call->recorder->live.pid ? query_thread(call) : BT_NO_ID;

	return tid != BT_NO_ID && is_recorded(call->recorder, proc_status_id(tid, "Tgid"))
		       ? tid
		       : BT_NO_ID;
}

int32_t histories_stopped_thread(const struct call *call, const struct selected_stop *stop)
{
	struct map *tids = &call->recorder->tids;
	int32_t tid = (int32_t)map_get(tids, stop->thread, 0);

	if (!stop->is_outside_replay)
		return BT_NO_ID;
	if (tid && is_recorded(call->recorder, proc_status_id(tid, "Tgid")))
		return tid;
	tid = histories_live_thread(call);
	if (tid != BT_NO_ID && !map_put(tids, stop->thread, 0, (uint32_t)tid))
		call->reply->script.failed = true;
	return tid;
}

int32_t histories_live_process(const struct call *call)
{
	const int32_t tid = histories_live_thread(call);

	return tid == BT_NO_ID ? BT_NO_ID : proc_status_id(tid, "Tgid");
}

void histories_tell_dropped(const struct call *call)
{
	if (call->histories->shows_live && live_has_dropped(&call->recorder->live))
		host_tell(call->host,
			  "the buffer holds only the latest history; btrace-buffer sets its size.");
}

static void free_history(struct history *history)
{
	breakpoint_stats_free(&history->stats);
	bt_recording_close(history->recording);
}

void histories_free(struct histories *histories)
{
	bt_index_free(histories->index);
	occurrences_free(&histories->occurrences);
	results_free(&histories->results);
	free_history(&histories->snapshot);
	bt_recording_close(histories->tail);
	free_history(&histories->loaded);
	bt_recording_close(histories->incoming);
}
