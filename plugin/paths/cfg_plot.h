/* Plots the executed part of a function's control-flow graph, with the hottest path in bold. */
#ifndef PLUGIN_PATHS_CFG_PLOT_H
#define PLUGIN_PATHS_CFG_PLOT_H

#include "plugin/view/job.h"

#include <btplug/paths.h>

/* Says which basic blocks a plot keeps. */
struct plot_limits {
	uint64_t blocks;    /* at most this many, those that ran most often */
	double min_percent; /* of the count of the block that ran most often */
};

/* Adds the plot to `result`, as SVG or as DOT. Its title says how many blocks were left out. */
bool plot_draw(struct job *job, const struct bt_path_ranking *found, struct plot_limits limits,
	       bool as_svg, struct text *result, struct bt_error *error);

/* Writes the plot in the requested format, to the file that -o names or else to the output. */
bool plot_paths(struct job *job, const struct bt_path_ranking *found, struct bt_error *error);

#endif
