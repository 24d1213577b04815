/*
 * Graphviz runs as a program of its own. So nothing links to it, and a layout
 * that takes too long can be ended without harm to the host.
 */
#ifndef PLUGIN_PATHS_GRAPHVIZ_H
#define PLUGIN_PATHS_GRAPHVIZ_H

#include "plugin/view/job.h"

bool graphviz_render(struct job *job, const struct text *dot, struct text *svg,
		     struct bt_error *error);

#endif
