/*
 * The shell's host: the console, with a pager if results go to a terminal. The pager starts with
 * the first result, so progress is visible until then, and an error alone needs no key press. From
 * then on the pager receives the messages too, and nothing else writes to the terminal. When the
 * pager quits, the view is cancelled.
 */
#ifndef CLI_TERMINAL_PAGER_H
#define CLI_TERMINAL_PAGER_H

#include "plugin/text/host.h"
#include "plugin/text/text.h"

#define SHELL_PREFIX "btplug "

struct pager {
	struct host host;
	struct console console;
	const char *command; /* the pager that has yet to be started, or NULL */
};

/* Turns paging off for the rest of this process, as --no-pager asks. */
void pager_disable(void);

/*
 * A process can have only one pager, and the struct must not move. Call this function before
 * starting any thread.
 */
void pager_init(struct pager *pager);

/* Like console_finish, and also waits until the pager quits. Nothing can be printed afterwards. */
enum status pager_finish(struct pager *pager, enum status status);

/* Shows a finished text through the pager, and returns the status to exit with. */
enum status page_text(const struct text *text);

#endif
