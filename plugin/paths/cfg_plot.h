/* A function's control-flow graph as it ran, with the hottest path in bold. */
#ifndef PLUGIN_PATHS_CFG_PLOT_H
#define PLUGIN_PATHS_CFG_PLOT_H

#include "plugin/view/job.h"

#include <btplug/paths.h>

/* Adds it to `result`, as SVG or else as DOT. */
bool plot_draw(struct job *job, const struct bt_path_ranking *found, bool as_svg,
	       struct text *result, struct bt_error *error);

/* As DOT or as SVG, to the output or to the file that the request names. */
bool plot_paths(struct job *job, const struct bt_path_ranking *found, struct bt_error *error);

#endif
