/* The paths view, for the table in plugin/commands.c. */
#ifndef PLUGIN_PATHS_VIEWS_H
#define PLUGIN_PATHS_VIEWS_H

#include "plugin/view/job.h"

enum status view_paths(struct job *job);

#endif
