/* What the views of a profile do before and after their own rows. */
#ifndef PLUGIN_RANKINGS_PROFILE_VIEW_H
#define PLUGIN_RANKINGS_PROFILE_VIEW_H

#include "plugin/rankings/ranking.h"

#include <btplug/modules.h>

struct profile_view {
	struct ranking ranking;
	struct bt_profile *profile;
	const struct bt_counts *counts;
	const void *rows; /* these two are the view's */
	void *context;
};

/* Their `data` is a struct profiled; that of functions has `rows` from bt_functions_list. */
extern const struct ranking_shape function_shape, branch_shape;

/* Makes a profile, and calls `show`, which prints a ranking whose `data` is the struct profiled. */
enum status show_profile(struct job *job, const struct ranking_shape *shape,
			 bool (*show)(struct profile_view *view, struct bt_error *error),
			 void *context);

/* Why nothing can be said of blocks, functions and paths; NULL if something can. */
const char *why_no_runs(const struct job *job);

/* Why a profile has come out without any. */
const char *why_no_blocks(const struct job *job);

/* Tells why a ranking of runs is empty, or else what its Percent is a share of. */
void tell_of_runs(const struct profile_view *view, const char *why_empty);

/* The ELF file that a place is in. False if it was not found. */
bool module_at(const struct bt_place *place, struct bt_module *module);

/* After a lookup has failed. */
enum status tell_not_found(const struct job *job, const struct bt_error *error);

void tell_never_ran(const struct job *job, const char *what);
void tell_gaps(const struct job *job, uint64_t gaps);

/* Tells the error, unless the user ended the work. */
enum status status_after_failure(const struct job *job, const struct bt_error *error);

#endif
