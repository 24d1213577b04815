/*
 * The table of views. The shell's commands and help, GDB's and --dlarg all
 * derive from it, so a view that is added here appears in all three.
 */
#ifndef PLUGIN_COMMANDS_H
#define PLUGIN_COMMANDS_H

#include "plugin/view/job.h"

struct view {
	const char *name;
	const char *argument; /* as its usage shows it, in brackets if optional; NULL if none */
	const char *summary;  /* one sentence */
	const char *details;
	const char *example; /* its options */
	unsigned options;    /* enum option_group, less the input */
	bool needs_branches;
	bool has_brstack;
	bool has_plots;
	bool adds_up; /* it makes a profile, and so can take several recordings */
	/* Optional. Refuses a request that the parser accepts but the view cannot honour. */
	bool (*check)(const struct request *request, struct bt_error *error);
	enum status (*run)(struct job *job);
};

/* NULL past the last. */
const struct view *view_at(size_t index);
const struct view *view_named(const char *name);

/* `input_options` are those of OPTIONS_INPUT that this host takes with each view. */
void view_describe(const struct view *view, const char *prefix, unsigned input_options,
		   struct text *help);

/*
 * Parses a view's words, and answers --help. Returns whether to go on and run
 * it; if not, the user has been told, and `status` is set.
 */
bool view_prepare(const struct view *view, const struct host *host, unsigned input_options,
		  char **words, size_t count, struct request *request, enum status *status);

struct bt_open_options open_options_of(const struct request *request);

/* Opens what the request names, and tells its warnings. NULL after telling why. */
struct bt_recording *open_requested(const struct host *host, const struct request *request);

enum status view_run(const struct view *view, const struct host *host,
		     const struct request *request, const struct bt_recording *recording);

/* Opens, runs and closes. */
enum status view_run_requested(const struct view *view, const struct host *host,
			       const struct request *request);

#endif
