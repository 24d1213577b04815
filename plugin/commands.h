/*
 * The table of views. The shell's commands and help, GDB's btrace-* commands and perf's --dlarg all
 * read this table, so a view that is added to it appears in all three hosts.
 */
#ifndef PLUGIN_COMMANDS_H
#define PLUGIN_COMMANDS_H

#include "plugin/view/job.h"

struct view {
	const char *name;
	/* The operand as the usage shows it, in brackets if it is optional, or NULL. */
	const char *argument;
	const char *summary; /* one sentence */
	const char *details;
	const char *example; /* what follows the name */
	unsigned options;    /* bits of enum option_group, without OPTIONS_INPUT */
	bool needs_branches;
	bool has_brstack;
	bool has_plots;
	bool adds_up; /* the view makes a profile, and so can merge several recordings */
	/* The view builds a profile or a call tree that the host's `results` do not hold. */
	bool needs_room;
	/* Optional. Refuses a request that the parser accepts but the view cannot honour. */
	bool (*check)(const struct request *request, struct bt_error *error);
	enum status (*run)(struct job *job);
};

/* These two functions return NULL if there is no such view. */
const struct view *view_at(size_t index);
const struct view *view_named(const char *name);

/*
 * Appends a view's help. `input_options` is the part of OPTIONS_INPUT that this host accepts with
 * every view.
 */
void view_describe(const struct view *view, const char *prefix, unsigned input_options,
		   struct text *help);

/*
 * Parses a view's words, and answers --help. Returns true if the view should run. Otherwise the
 * help or an error has been shown, and `status` is set.
 */
bool view_prepare(const struct view *view, const struct host *host, unsigned input_options,
		  char **words, size_t count, struct request *request, enum status *status);

/*
 * Opens the recordings that the request names, and reports their warnings. Returns NULL after
 * reporting an error.
 */
struct bt_recording *open_requested(const struct host *host, const struct request *request);

enum status view_run(const struct view *view, const struct host *host,
		     const struct request *request, const struct bt_recording *recording);

/* Opens the requested recordings, runs the view and closes them. */
enum status view_run_requested(const struct view *view, const struct host *host,
			       const struct request *request);

#endif
