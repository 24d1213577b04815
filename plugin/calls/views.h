/* The views that follow calls. plugin/commands.c lists them. */
#ifndef PLUGIN_CALLS_VIEWS_H
#define PLUGIN_CALLS_VIEWS_H

#include "plugin/view/job.h"

enum status view_function_totals(struct job *job); /* functions --children */
enum status view_callers(struct job *job);
enum status view_callees(struct job *job);
enum status view_calls(struct job *job);

#endif
