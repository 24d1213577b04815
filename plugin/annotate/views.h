/* The annotate view, for the table in plugin/commands.c. */
#ifndef PLUGIN_ANNOTATE_VIEWS_H
#define PLUGIN_ANNOTATE_VIEWS_H

#include "plugin/view/job.h"

enum status view_annotate(struct job *job);

#endif
