/* top at work: the keys, and what they put on the screen. */
#ifndef CLI_TOP_BROWSER_H
#define CLI_TOP_BROWSER_H

#include "cli/top/data_source.h"
#include "cli/top/screen.h"

/* Until the user quits, a signal asks to, or a source ends before it has begun. */
bool browse(struct data_source *source, const struct screen *screen);

#endif
