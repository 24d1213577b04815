/*
 * Converts DOT to SVG by running Graphviz's dot. As a separate process it needs no library at link
 * time, and a slow layout can be killed without harm to the host.
 */
#ifndef PLUGIN_PATHS_GRAPHVIZ_H
#define PLUGIN_PATHS_GRAPHVIZ_H

#include "plugin/view/job.h"

bool graphviz_render(struct job *job, const struct text *dot, struct text *svg,
		     struct bt_error *error);

#endif
