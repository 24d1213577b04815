/* What the btrace-* commands share: the histories, the replay, and the call that is at work. */
#ifndef GDB_SESSION_SESSION_H
#define GDB_SESSION_SESSION_H

#include "capture/live.h"
#include "gdb/bridge/reply.h"
#include "gdb/replay/stub.h"
#include "gdb/stats/breakpoint_stats.h"
#include "gdb/stats/hit_tracker.h"
#include "plugin/commands.h"
#include "plugin/view/split_words.h"

struct history {
	struct bt_recording *recording; /* or NULL */
	struct figures figures;
};

/* What btrace-break has added to a breakpoint's commands. */
struct annotation {
	uint32_t number;
	uint32_t branches;
	bool continues;
};

struct session {
	struct channel *channel;

	/* See histories.h. */
	struct history loaded;
	struct bt_recording *incoming; /* takes its place, once GDB has left the replay */
	struct live live;
	struct history snapshot; /* of that */
	uint64_t snapshot_version;
	struct bt_recording *tail;
	bool shows_live;
	struct bt_recording *recording; /* the loaded one or the snapshot; NULL if none is shown */
	struct bt_index *index;         /* of it, made when first needed */

	uint64_t buffer_bytes; /* for the next live history; 0 for the default */
	bool is_recording;     /* it has not been stopped */
	bool wants_software;
	bool has_told_source;
	struct arrivals arrivals;
	VEC(struct annotation) annotations;
	struct annotation next_annotation; /* for the breakpoint that GDB is making */

	uint64_t next_check; /* for stale files, in milliseconds */
	struct stub stub;
	struct text stub_program; /* the one that GDB has from the stub, and not from the user */
	int fake_frames_fd;       /* see markers.h; or -1 */

	struct text displays; /* lines that bring them back after the replay */

	bool has_hooks;
	bool entered;  /* GDB has the replay's settings, connected or not */
	bool unlocked; /* but for scheduler-locking */
	bool hides_last_branch;

	/* What the last btrace-history showed. */
	struct {
		int32_t tid;       /* BT_NO_ID if its rows were those of all threads */
		struct text words; /* empty unless the same command again is to page on */
		uint64_t rows;
		bool has_shown_column_note; /* of this history, with its note on the columns */
	} listed;
};

/* One command at work. */
struct call {
	struct session *session;
	struct reply *reply;
	const struct host *host;
	const char *name;
	const char *input; /* its words on a line each, after any output that it asked for */
	word_list words;
};

/* A command that is no view. */
struct command {
	const char *name;
	enum status (*run)(struct call *call);
	const char *help;  /* NULL for one that only hooks call */
	const char *input; /* a GDB command whose output it needs, or NULL */
	bool repeats;      /* on Enter */
	bool needs_recording;
	bool passes_arguments; /* so --help is no option of its own */
	/* Lines that GDB runs afterwards if call_pass_on was called. Errors there are GDB's own. */
	const char *then;
};

/* In `then`: runs what call_pass_on has made. */
#define PASSED_ON "eval \"%s\", $_btplug_passed\n"

void session_init(struct session *session, struct channel *channel);
void session_free(struct session *session);

static inline bool session_is_replaying(const struct session *session)
{
	return stub_is_connected(&session->stub);
}

/* For the commands. */

/* A walk of everything that keeps in touch with GDB. */
struct bt_walk call_walk(const struct call *call);

/* NULL after telling why. */
struct bt_index *call_index(const struct call *call);

/* Takes an option out of the words, and says whether it was there. */
bool call_take_flag(struct call *call, const char *name);

/* Makes a GDB command of `command` and the words from `first` on, exactly as they were typed. */
void call_pass_on(const struct call *call, const char *command, size_t first);

/* GDB's own commands take ~/ for the home folder. */
void expand_home(struct text *path);

/* Tells what is wrong with the words, and where the help is. */
enum status call_usage_error(const struct call *call, const char *problem);

#endif
