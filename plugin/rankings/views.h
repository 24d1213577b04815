/* The views that rank the rows of a profile, for the table in plugin/commands.c. */
#ifndef PLUGIN_RANKINGS_VIEWS_H
#define PLUGIN_RANKINGS_VIEWS_H

#include "plugin/view/job.h"

enum status view_blocks(struct job *job);
enum status view_branches(struct job *job);
enum status view_functions(struct job *job);
enum status view_loops(struct job *job);

#endif
