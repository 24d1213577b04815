/* The main loop of top: it reads keys, updates a live source and redraws the screen. */
#ifndef CLI_TOP_BROWSER_H
#define CLI_TOP_BROWSER_H

#include "cli/top/data_source.h"
#include "cli/top/screen.h"

/*
 * Runs until the user quits, an exit signal arrives, or a live source ends without any data.
 * Returns false on allocation failure.
 */
bool browse(struct data_source *source, const struct screen *screen);

#endif
