/*
 * A command of the module, and one call of a command. A call points to each part of the
 * session's state, but the types are incomplete here: a command sees only the parts whose
 * headers it includes.
 */
#ifndef GDB_SESSION_CALL_H
#define GDB_SESSION_CALL_H

#include "gdb/bridge/reply.h"
#include "plugin/view/option_parser.h"
#include "plugin/view/split_words.h"

#include <btplug/history.h>

struct call {
	struct reply *reply;
	const struct host *host;
	const char *name;
	const char *input; /* one argument per line, or else the output of the command's `input` */
	word_list words;   /* `input`, split into words */
	char **operands;   /* the words that are not options; set by call_parse_options */
	size_t operand_count;

	struct histories *histories;
	struct recording_state *recorder;
	struct replay_state *replay;
	struct annotations *annotations;
	struct last_listing *listing;
	bool *has_hooks; /* whether the module's hooks are defined in GDB */
};

/* Describes a command other than a view. Views come from the table in plugin/commands.c. */
struct command {
	const char *name;
	enum status (*run)(struct call *call);
	const char *help;      /* NULL for an internal command, which only scripts call */
	const char *input;     /* a GDB command whose output `run` needs, or NULL */
	bool repeats;          /* whether Enter runs the command again */
	bool needs_recording;  /* whether to call histories_prepare before `run` */
	bool passes_arguments; /* its arguments, even --help, belong to the debugged program */
	bool needs_stop;       /* whether `run` calls channel_read_stop */
	/*
	 * Script lines that GDB runs after `run`, if `run` called call_pass_on. They are part of
	 * the command's definition, so GDB reports their errors as if the user had typed them.
	 */
	const char *then;
};

/* A line for `then` that runs the GDB command which call_pass_on has built. */
#define PASSED_ON "eval \"%s\", $_btplug_passed\n"

/* Returns options to walk a whole history, showing progress and stopping at Ctrl-C. */
struct bt_walk call_walk(const struct call *call);

/*
 * Stores the call's options in `settings`, and sets its operands. `style` has bits of enum
 * option_style. Returns false after reporting a usage error.
 */
bool call_parse_options(struct call *call, const struct option_spec *options, void *settings,
			unsigned style);

/* Builds a GDB command from `command` and the arguments from index `first` on, as typed. */
void call_pass_on(const struct call *call, const char *command, size_t first);

/* Reports what is wrong with the arguments, points to the help, and returns STATUS_USAGE. */
enum status call_usage_error(const struct call *call, const char *problem);

/* Replaces a leading ~/ with the home directory, as GDB's own commands do. */
void expand_home(struct text *path);

#endif
