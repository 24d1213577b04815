/*
 * The channel between GDB's script language and the module's thread. A JIT reader cannot add
 * commands, so each btrace-* command is a GDB script that talks to the module through unnamed
 * files in /proc/self/fd. The script:
 *
 * 1. writes the command's name and arguments to `request`;
 * 2. writes a message to `wake`, and opens the FIFO `done`, which blocks until a reply is ready;
 * 3. sources `reply`, and goes back to step 2 for as long as the verdict is "pending";
 * 4. sources `followup_script` if the verdict asks for it. The exchange is over by then, so that
 *    script may run other btrace-* commands.
 *
 * Ctrl-C can end the script between any two lines. So each message has a serial number, a reply
 * runs only under the number that it answers, and a message that comes twice is answered twice.
 * Neither side can block the other forever.
 */
#ifndef GDB_BRIDGE_CHANNEL_H
#define GDB_BRIDGE_CHANNEL_H

#include "plugin/text/text.h"

enum message {
	MESSAGE_COMMAND, /* a new command; any unfinished one has been cancelled */
	MESSAGE_MORE,    /* GDB asks for more of the current command's reply */
	MESSAGE_CLOSE,   /* the module is being unloaded */
};

#define INTERNAL_HELP "Part of btplug; not to be called directly.\n"

/* A script cannot raise an error with a message of its own, so this line makes it fail. */
#define FAILING_COMMAND "info address btplug: the command failed\n"

/* Runs a script line that has an assignment, even in languages where = is a comparison. */
#define IN_C(line) "if $_btplug_zero = 0\nwith language c -- " line "else\n" line "end\n"

/* Runs a command as C, without GDB's warning about the frame's language. This costs a fork. */
#define QUIETLY_IN_C(command) "pipe with language c -- " command " | cat >/dev/null\n"

/* Another descriptor, which is served whenever the channel waits, even during a command. */
struct poll_source {
	int (*descriptor)(void *context); /* returns -1 if there is nothing to wait on */
	void (*serve)(void *context);
	void *context;
};

struct channel {
	/*
	 * The owner sets both. The first is served before any message, because GDB talks to it too.
	 */
	struct poll_source sources[2];
	int request;
	int wake[2];
	int done;     /* a duplicate of fifos[turn], which GDB opens next */
	int fifos[2]; /* O_PATH descriptors, used in turn */
	/* The read end of the previous FIFO, or -1. It keeps a late write from raising SIGPIPE. */
	int previous_reader;
	unsigned turn;
	int reply;
	int followup_script;
	int stop;        /* see channel_read_stop */
	uint64_t serial; /* of the message that is being served */
};

/* Returns false with errno set on failure. Call channel_close in either case. */
bool channel_open(struct channel *channel);
void channel_close(struct channel *channel);

struct script_command {
	const char *name;
	const char *first_lines;
	const char *input; /* a GDB command whose output is sent along, or NULL */
	const char *last_lines;
	bool sends_stop; /* see channel_read_stop */
};

/*
 * Appends the definition of a GDB command that sends its name, the output of `input` and its
 * arguments to the module, and then runs the replies.
 */
void channel_script_command(const struct channel *channel, const struct script_command *command,
			    struct text *script);

/*
 * The first two functions append a line to a reply that makes GDB send a command's output or an
 * expression's value. The other two read the answer once GDB has run that reply.
 */
void channel_script_output(const struct channel *channel, const char *command, struct text *script);
void channel_script_value(const struct channel *channel, const char *expression,
			  struct text *script);
void channel_read_output(const struct channel *channel, struct text *output);
uint64_t channel_read_value(const struct channel *channel);

/* Appends the definitions that every command relies on. GDB must source all of them as C. */
void channel_script_support(const struct channel *channel, struct text *script);

/* Blocks until GDB sends a new message. */
enum message channel_receive(struct channel *channel);

/* Reads the command's name, a NUL, and one argument per line or else the output of `input`. */
void channel_read_request(const struct channel *channel, struct text *request);

struct selected_stop {
	uint64_t thread; /* GDB's global number of the selected thread, or 0 if there is none */
	uint64_t is_outside_replay;
	uint64_t pc;
};

/*
 * Returns what a command with `sends_stop` has sent along with its request. That is much quicker
 * than asking, since GDB makes system calls for each byte of a reply.
 */
struct selected_stop channel_read_stop(const struct channel *channel);

/* Tells GDB's script what to do after it has run a reply. */
enum verdict {
	VERDICT_DONE,
	VERDICT_PENDING, /* ask for more of the reply */
	VERDICT_FAILED,
	VERDICT_FOLLOWUP, /* the command succeeded; run the follow-up script */
};

/* Makes GDB run a script, and waits for GDB's next message. */
enum message channel_reply(struct channel *channel, struct text *script, enum verdict verdict);

/* Makes the waiting thread receive MESSAGE_CLOSE. Call this from another thread. */
void channel_interrupt(const struct channel *channel);

#endif
