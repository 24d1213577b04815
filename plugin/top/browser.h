/* top at work: the keys, and what they put on the screen. */
#ifndef PLUGIN_TOP_BROWSER_H
#define PLUGIN_TOP_BROWSER_H

#include "plugin/top/screen.h"
#include "plugin/top/subject.h"

/* Until the user quits, a signal asks to, or a source ends before it has begun. */
void browse(struct subject *subject, const struct screen *screen);

#endif
