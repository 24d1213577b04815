/*
 * btplug help: prints the list of commands, a command's help, the man page or the completion
 * script.
 */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "cli/subcommand.h"

#define BTPLUG_SUMMARY "Branch history from Intel PT and LBR, in the shell, perf and GDB"

extern const struct subcommand help_subcommand;

void describe_commands(struct text *help);

/* Reports that there is no such command, and returns the status to exit with. */
int refuse_command(const char *name);

#endif
