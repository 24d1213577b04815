/* Looks up a FUNC, which may have been inlined, and tells the user what a doubtful name meant. */
#ifndef PLUGIN_VIEW_FUNCTION_COPIES_H
#define PLUGIN_VIEW_FUNCTION_COPIES_H

#include "plugin/text/host.h"

#include <btplug/inlines.h>

/*
 * Like bt_copies_find. Unless `host` is NULL, it tells which function was chosen if the name alone
 * did not decide, and lists the candidates of an ambiguous name, to which the error then refers.
 */
struct bt_copies *copies_in_profile(const struct host *host, const struct bt_recording *recording,
				    const struct bt_profile *profile, const char *name,
				    struct bt_error *error);

/*
 * Finds the copies of a function that ran anywhere in the recording, whatever `walk` selects. This
 * takes a pass over the history. Returns NULL on failure.
 */
struct bt_copies *find_copies(const struct host *host, const struct bt_recording *recording,
			      const struct bt_walk *walk, const char *name, struct bt_error *error);

/* Returns whether the function's only copy is a symbol. */
bool is_one_symbol(const struct bt_copies *copies);

/*
 * Finds the function whose calls are to be numbered. `*copies` is NULL if it is one symbol.
 * Otherwise the caller must free it, and `function` is what contains the busiest copy.
 */
bool find_called_function(const struct host *host, const struct bt_recording *recording,
			  const struct bt_walk *walk, const char *name,
			  struct bt_function *function, struct bt_copies **copies,
			  struct bt_error *error);

/* Returns whether a LOCATION is a FUNC, and not an address, a line, an offset or a part. */
bool names_function(const char *location);

#endif
