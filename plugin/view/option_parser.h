/*
 * The command-line parser of every command, in the shell, in perf and in GDB. An option is one
 * row of a table, which gives its names, its help, the kind of its value and the struct member
 * that receives the value:
 *
 *	static const struct option_spec options[] = {
 *		{ "--quiet", "-q", NULL, "say less", OPTION_FLAG(struct settings, quiet) },
 *		{ "-n", NULL, "N", "show N rows", OPTION_NUMBER(struct settings, rows, 1, 64) },
 *		{ 0 },
 *	};
 *	struct option_parser parser = { .tables = { { options, &settings } } };
 *
 * A value is written as "--name VALUE", "--name=VALUE", "-n VALUE" or "-nVALUE". A word that is
 * neither an option nor a value is an operand, and so is every word after "--".
 *
 * getopt cannot be used, because its state belongs to the program that loaded this module.
 */
#ifndef PLUGIN_VIEW_OPTION_PARSER_H
#define PLUGIN_VIEW_OPTION_PARSER_H

#include "plugin/text/text.h"

#include <btplug/error.h>

#include <stddef.h>

enum option_kind {
	OPTION_KIND_FLAG,
	OPTION_KIND_STRING,
	OPTION_KIND_NUMBER,
	OPTION_KIND_CHOICE,
	OPTION_KIND_CUSTOM,
};

struct option_spec;

/* One use of an option, as a custom parser receives it. */
struct option_use {
	const struct option_spec *option;
	void *settings; /* the struct that the table fills in */
	void *member;   /* the member of `settings` that the row names */
	char *value;    /* may be modified; never empty; NULL if the option takes no value */
	struct bt_error *error;
};

struct option_spec {
	const char *name;       /* NULL ends a table */
	const char *alias;      /* another spelling, or NULL */
	const char *value_name; /* as the help shows the value; NULL if the option takes none */
	const char *help;
	/* The macros below fill in the members from `offset` to `kind`. */
	size_t offset, size;
	uint64_t min, max;
	const char *const *choices;
	bool (*parse)(const struct option_use *use);
	enum option_kind kind;
	/* Lets commands share a table: see option_table.groups. Zero means every command. */
	unsigned groups;
};

#define OPTION_MEMBER(type, member)                                                                \
	.offset = offsetof(type, member), .size = sizeof(__typeof__(((type *)0)->member))

/* Sets a bool to true. */
#define OPTION_FLAG(type, member) .kind = OPTION_KIND_FLAG, OPTION_MEMBER(type, member)

/* Points a `const char *` at the value, which must not be empty. */
#define OPTION_STRING(type, member) .kind = OPTION_KIND_STRING, OPTION_MEMBER(type, member)

/* Stores a number from `low` to `high` in an integer of 32 or 64 bits. */
#define OPTION_NUMBER(type, member, low, high)                                                     \
	.kind = OPTION_KIND_NUMBER, OPTION_MEMBER(type, member), .min = (low), .max = (high)

/* Stores the value's index in the array `names` in an enum. NULL entries cannot be chosen. */
#define OPTION_CHOICE(type, member, names)                                                         \
	.kind = OPTION_KIND_CHOICE, OPTION_MEMBER(type, member), .choices = (names),               \
	.max = sizeof(names) / sizeof(*(names)) - 1

/*
 * Calls `function`, which returns false to refuse the value. If the function does not fill in the
 * error, the message says that the value is invalid and quotes the option's help. The row may set
 * `min` and `max` as arguments for the function.
 */
#define OPTION_CUSTOM(type, member, function)                                                      \
	.kind = OPTION_KIND_CUSTOM, OPTION_MEMBER(type, member), .parse = (function)

struct option_table {
	const struct option_spec *options;
	void *settings;  /* receives the values; not needed for help */
	unsigned groups; /* a row that has groups applies only if one of them is set here */
};

enum option_style {
	/* The first operand ends the options, because an expression or a command line follows. */
	OPTIONS_COME_FIRST = 1 << 0,
	/* An unknown word with a single dash is an operand, as in "-12" or GDB's "-function f". */
	OPTIONS_PASS_SINGLE_DASH = 1 << 1,
	/* Every unknown word is an operand, and so are --help and -h. */
	OPTIONS_PASS_UNKNOWN = 1 << 2,
	/*
	 * As in getopt_long, short flags may be bundled, "-o=x" has the value "=x", and a long
	 * option may be abbreviated. An abbreviation names the first row that it fits, so a new row
	 * at the end of the table leaves every abbreviation as it was.
	 */
	OPTIONS_LIKE_GETOPT = 1 << 3,
};

enum {
	MAX_OPTION_TABLES = 2
};

struct option_parser {
	struct option_table tables[MAX_OPTION_TABLES];
	unsigned style; /* bits of enum option_style */
	/*
	 * If set, this function is called for each operand, with the last option before it or NULL.
	 */
	bool (*take_operand)(void *context, const char *word, const struct option_spec *previous,
			     struct bt_error *error);
	void *context;

	/* Results. */
	bool wants_help;      /* --help or -h was given */
	size_t first_operand; /* the operands are the words from this index on */
};

/*
 * Stores the value of each option, and moves the operands to the end of `words`, in their order.
 * With OPTIONS_COME_FIRST no word moves. Stored strings point into the words. Returns false at the
 * first word that is wrong, with an error that names it.
 */
bool options_parse(struct option_parser *parser, char **words, size_t count,
		   struct bt_error *error);

/* Returns the next row that applies after `option`, the first if `option` is NULL, or NULL. */
const struct option_spec *option_table_next(const struct option_table *table,
					    const struct option_spec *option);

/*
 * Gives the names that the documentation shows, the short name first, and returns how many there
 * are. A second long name exists only for users who know it from perf, and is left out.
 */
size_t option_documented_names(const struct option_spec *option, const char *names[2]);

/* Appends a line of help for each row that applies. */
void option_table_describe(const struct option_table *table, struct text *help);

/* Parses a decimal number, or a hexadecimal one after 0x. Returns false if it is out of range. */
bool parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *number);

#endif
