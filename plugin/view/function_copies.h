/* Looks up a FUNC that may have been inlined, for the callers that have no profile of their own. */
#ifndef PLUGIN_VIEW_FUNCTION_COPIES_H
#define PLUGIN_VIEW_FUNCTION_COPIES_H

#include <btplug/inlines.h>

/*
 * Finds the copies of a function that ran anywhere in the recording, whatever `walk` selects. This
 * takes a pass over the history. Returns NULL on failure.
 */
struct bt_copies *find_copies(const struct bt_recording *recording, const struct bt_walk *walk,
			      const char *name, struct bt_error *error);

/* Returns whether the function's only copy is a symbol. */
bool is_one_symbol(const struct bt_copies *copies);

/*
 * Like bt_function_find, for a function whose calls are to be numbered. If the function ran only
 * inlined, the error says so, and what to do instead.
 */
bool find_called_function(const struct bt_recording *recording, const struct bt_walk *walk,
			  const char *name, struct bt_function *function, struct bt_error *error);

#endif
