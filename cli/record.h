/* btplug record: runs a command and records its branches. */
#ifndef CLI_RECORD_H
#define CLI_RECORD_H

#include "cli/subcommand.h"

/*
 * The exit status is that of the recorded command, 1 if no recording was written, or 2 for a usage
 * error. Signals are left blocked, so the caller must exit next.
 */
extern const struct subcommand record_subcommand;

#endif
