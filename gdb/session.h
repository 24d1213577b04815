/* The btrace-* commands, and the recording and the replay that they share. */
#ifndef GDB_SESSION_H
#define GDB_SESSION_H

#include "gdb/replay/stub.h"
#include "gdb/reply.h"
#include "plugin/commands.h"
#include "plugin/words.h"

struct session {
	struct mailbox *mailbox;
	struct bt_recording *recording; /* NULL if none is loaded */
	struct bt_index *index;         /* made when first needed */
	struct bt_recording *incoming;  /* takes its place, once GDB has left the replay */
	uint64_t next_check;            /* for stale files, in milliseconds */
	struct stub stub;
	struct text given_program; /* the one that GDB has from the stub, and not from the user */
	int markers;               /* see markers.h; or -1 */

	bool has_hooks;
	bool entered;  /* GDB has the replay's settings, connected or not */
	bool unlocked; /* but for scheduler-locking */
	bool hides_last_branch;

	/* What the last btrace-history showed. */
	struct {
		int32_t tid;       /* BT_NO_ID if its rows were those of all threads */
		struct text words; /* empty unless the same command again is to page on */
		uint64_t rows;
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
};

void session_init(struct session *session, struct mailbox *mailbox);
void session_free(struct session *session);

/* Adds the script that defines every command, with its help. */
void session_define_commands(const struct mailbox *mailbox, struct text *script);

/* Runs the command that waits in the mailbox. */
enum status session_run(struct session *session, struct reply *reply);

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

/* Tells what is wrong with the words, and where the help is. */
enum status call_misused(const struct call *call, const char *problem);

#endif
