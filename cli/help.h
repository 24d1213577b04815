/* btplug help: the list of commands, one command's help, and the documents made from them. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "cli/subcommand.h"

#define BTPLUG_SUMMARY "Branch history from Intel PT and LBR, in the shell, perf and GDB"

extern const struct subcommand help_subcommand;

void describe_commands(struct text *help);

/* Tells that there is no such command, and returns the status to exit with. */
int refuse_command(const char *name);

#endif
