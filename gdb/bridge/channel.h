/*
 * A JIT reader cannot add commands, so GDB's script language reaches the module
 * through files, all of them unnamed and opened by way of /proc/self/fd. A command
 *
 *   writes its words to `request`, then until it is answered:
 *   writes a message to `wake`, opens the FIFO `done`, which blocks until there
 *   is a reply, and sources `reply`; and in the end may source `sequel`, which is
 *   free to run other commands.
 *
 * Ctrl-C can end that script between any two lines. So each message has a serial
 * number, a reply runs only under the number that it answers, and a message that
 * comes twice is answered twice. Nothing that either side does can block the other for good.
 */
#ifndef GDB_BRIDGE_CHANNEL_H
#define GDB_BRIDGE_CHANNEL_H

#include "plugin/text/text.h"

enum message {
	MESSAGE_COMMAND, /* a new one; whatever was running has been given up */
	MESSAGE_MORE,    /* of the command that is running */
	MESSAGE_CLOSE,   /* the module is being unloaded */
};

#define INTERNAL_HELP "Part of btplug; not to be called directly.\n"

/* A line with an assignment, also for the languages in which = compares. */
#define IN_C(line) "if $_btplug_zero = 0\nwith language c -- " line "else\n" line "end\n"

/* A line that needs C, without GDB's warning about the frame's language. It costs a fork. */
#define QUIETLY_IN_C(command) "pipe with language c -- " command " | cat >/dev/null\n"

/* Something else to wait on. It is served whenever the mailbox waits, also in mid-command. */
struct poll_source {
	int (*descriptor)(void *context); /* or -1 */
	void (*serve)(void *context);
	void *context;
};

struct channel {
	struct poll_source
		sources[2]; /* for the owner to set; the first is one that GDB talks to */
	int request;
	int wake[2];
	int done;            /* one of `fifos`, the one that GDB is to open */
	int fifos[2];        /* as paths only */
	int previous_reader; /* keeps a late write to the other from raising SIGPIPE; or -1 */
	unsigned turn;
	int reply;
	int followup_script;
	uint64_t serial; /* of the message that is being served */
};

/* Leaves errno. Either way, the mailbox is to be closed. */
bool channel_open(struct channel *channel);
void channel_close(struct channel *channel);

struct script_command {
	const char *name;
	const char *first_lines;
	const char *input; /* a GDB command, or NULL */
	const char *last_lines;
};

/* Defines a command that sends its name, the output of `input` and its arguments, and then runs the
 * answers. */
void channel_script_command(const struct channel *channel, const struct script_command *command,
			    struct text *script);

/* Lines of a reply that have GDB send something, and the functions that then read it. */
void channel_script_output(const struct channel *channel, const char *command, struct text *script);
void channel_script_value(const struct channel *channel, const char *expression,
			  struct text *script);
void channel_read_output(const struct channel *channel, struct text *output);
uint64_t channel_read_value(const struct channel *channel);

/* Adds the definitions that commands need. Like theirs, they are to be read as C. */
void channel_script_support(const struct channel *channel, struct text *script);

enum message channel_receive(struct channel *channel);

/* The command's name, a NUL, and its arguments on a line each. */
void channel_read_request(const struct channel *channel, struct text *request);

enum verdict {
	VERDICT_DONE,
	VERDICT_PENDING, /* ask again */
	VERDICT_FAILED,
	VERDICT_FOLLOWUP, /* done, and the sequel is to be run */
};

/* Has GDB run a script, and waits for its next message. */
enum message channel_reply(struct channel *channel, struct text *script, enum verdict verdict);

/* From another thread: makes MESSAGE_CLOSE arrive. */
void channel_interrupt(const struct channel *channel);

#endif
