/* btplug record: runs a command and records its branches. */
#ifndef CLI_RECORD_H
#define CLI_RECORD_H

#include "cli/subcommand.h"

/*
 * Its status is the command's, 1 if no recording was written, or 2 for a wrong
 * call. It leaves signals blocked, so exit next.
 */
extern const struct subcommand record_subcommand;

#endif
