/* A path in a programmer's terms: the source lines that it passes, and what it decides there. */
#ifndef PLUGIN_PATHS_PATH_TEXT_H
#define PLUGIN_PATHS_PATH_TEXT_H

#include "plugin/text/text.h"

#include <btplug/paths.h>

enum decision {
	DECIDES_NOTHING,
	DECIDES_TAKEN,
	DECIDES_NOT_TAKEN,
	DECIDES_TARGET, /* of an indirect jump */
};

/* Instructions of one line, or without lines of one node, up to a decision. */
struct stop {
	struct bt_place first;
	struct bt_place last;
	struct bt_line line;
	enum decision decision;
};

typedef VEC(struct stop) route;

/* These add to a route, and are false if memory is short. */
bool route_add_node(route *stops, const struct bt_path_ranking *ranking, uint32_t node);
bool route_add_path(route *stops, const struct bt_path_ranking *ranking,
		    const struct bt_path *path);

/* "taken" and so on; empty for DECIDES_NOTHING. */
const char *decision_text(enum decision decision);

/* "sort.c:31", or without a line "main+0x1f". */
void text_add_stop(struct text *text, const struct stop *stop);

/* "return", "tail call" or "loop". */
const char *path_ending(const struct bt_path_ranking *ranking, const struct bt_path *path);

#endif
