/*
 * The shell's host: the console, through a pager if results go to a terminal.
 * The pager starts with the first result, so progress shows until then and a
 * mere error needs no key. From then on it gets the messages too, and nothing
 * else touches the terminal. When it quits, the view is told to stop.
 */
#ifndef CLI_TERMINAL_PAGER_H
#define CLI_TERMINAL_PAGER_H

#include "plugin/text/host.h"
#include "plugin/text/text.h"

#define SHELL_PREFIX "btplug "

struct pager {
	struct host host;
	struct console console;
	const char *command; /* still to be started, or NULL */
};

/* For the rest of this process, as --no-pager asks. */
void pager_disable(void);

/* A process has one, which must not move. Call it before there are threads. */
void pager_init(struct pager *pager);

/* Like console_finish, and waits until the reader quits. Nothing can be printed after it. */
enum status pager_finish(struct pager *pager, enum status status);

/* All of the above, for output that is ready. */
enum status page_text(const struct text *text);

#endif
