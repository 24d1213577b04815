/* The steps that the views of a profile share: building the profile, and explaining the result. */
#ifndef PLUGIN_RANKINGS_PROFILE_VIEW_H
#define PLUGIN_RANKINGS_PROFILE_VIEW_H

#include "plugin/rankings/ranking.h"
#include "plugin/view/results.h"

#include <btplug/modules.h>

struct profile_view {
	struct ranking ranking;
	struct results *results; /* owns the profile */
	struct bt_profile *profile;
	const struct bt_counts *counts;
	const void *rows; /* this and `context` belong to the view */
	void *context;
	bool lacks_function; /* the view sets this if it fails because FUNC was not found */
};

/*
 * A ranking of either shape has a struct profile_view as its `data`. For function_shape, `rows`
 * comes from bt_functions_list.
 */
extern const struct ranking_shape function_shape, branch_shape;

/*
 * Builds a profile and calls `show`, which prints the view's ranking. The ranking's `data` is the
 * struct profile_view.
 */
enum status show_profile(struct job *job, const struct ranking_shape *shape,
			 bool (*show)(struct profile_view *view, struct bt_error *error),
			 void *context);

/* Returns why the recording cannot show blocks, functions or paths, or NULL if it can. */
const char *why_no_runs(const struct job *job);

/* Returns why a profile has no blocks. */
const char *why_no_blocks(const struct job *job);

/* Tells the user why a ranking of runs is empty, or else what total its Percent refers to. */
void tell_of_runs(const struct profile_view *view, const char *why_empty);

/* Reports that looking up a function or a location failed, and returns the exit status. */
enum status tell_not_found(const struct job *job, const struct bt_error *error);

void tell_never_ran(const struct job *job, const char *what);
void tell_gaps(const struct job *job, uint64_t gaps);

/* Reports the error, unless the user cancelled the work, and returns the exit status. */
enum status status_after_failure(const struct job *job, const struct bt_error *error);

#endif
