/* The table of subcommands: the commands that are not views, and so exist only in the shell. */
#ifndef CLI_SUBCOMMAND_H
#define CLI_SUBCOMMAND_H

#include "plugin/view/option_parser.h"

struct subcommand {
	const char *name;
	const char *usage;   /* what follows the name */
	const char *summary; /* one sentence */
	const char *details;
	const char *example; /* what follows the name */
	/* For the help, the man page and completion. The run function does the parsing. */
	struct option_table options[MAX_OPTION_TABLES];
	/* argv[0] is the name. Returns the status to exit with. */
	int (*run)(int argc, char **argv);
};

/* These two functions return NULL if there is no such subcommand. */
const struct subcommand *subcommand_at(size_t index);
const struct subcommand *subcommand_named(const char *name);

void subcommand_describe(const struct subcommand *subcommand, struct text *help);

/* Answers --help, and returns the status to exit with. */
int subcommand_print_help(const struct subcommand *subcommand);

/* Reports a usage error followed by the usage line, and returns the status to exit with. */
int subcommand_refuse(const struct subcommand *subcommand, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Reports an error from parsing the command line, and returns the status to exit with. */
int subcommand_fail_parse(const struct subcommand *subcommand, const struct bt_error *error);

bool is_help_option(const char *word);

#endif
