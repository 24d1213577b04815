#include "plugin/view/option_parser.h"

#include "plugin/view/suggest.h"

#include <support/util.h>

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

enum {
	HELP_NAME_WIDTH = 21
};

/* The row that a word names, and the value if the same word holds it. */
struct match {
	const struct option_table *table;
	const struct option_spec *option;
	char *value;
};

bool parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *number)
{
	char *end;

	if (!isdigit((unsigned char)*text))
		return false;
	errno = 0;
	*number =
		strtoull(text, &end, starts_with(text, "0x") || starts_with(text, "0X") ? 16 : 10);
	return !errno && !*end && *number >= min && *number <= max;
}

static bool applies(const struct option_table *table, const struct option_spec *option)
{
	return !option->groups || option->groups & table->groups;
}

const struct option_spec *option_table_next(const struct option_table *table,
					    const struct option_spec *option)
{
	for (option = option ? option + 1 : table->options; option && option->name; option++)
		if (applies(table, option))
			return option;
	return NULL;
}

static bool is_short(const char *name)
{
	return strlen(name) == 2;
}

/* Returns how many characters at the start of `word` spell the option `name`, or 0. */
static size_t name_length(const char *word, const char *name, bool takes_value, bool abbreviated)
{
	const size_t length = takes_value ? strcspn(word, "=") : strlen(word);

	if (!name)
		return 0;
	if (takes_value && is_short(name))
		return starts_with(word, name) ? 2 : 0;
	if (strncmp(word, name, length) != 0)
		return 0;
	return !name[length] || (abbreviated && length > 2) ? length : 0;
}

/*
 * Finds the first row that `word` names and that applies. If there is none, finds a row of another
 * group, so that the message can say that the option does not apply.
 */
static struct match find_row(const struct option_parser *parser, char *word, bool abbreviated)
{
	struct match match = { 0 };

	for (const struct option_table *table = parser->tables;
	     table < parser->tables + MAX_OPTION_TABLES && table->options; table++) {
		for (const struct option_spec *option = table->options; option->name; option++) {
			const bool takes_value = option->value_name;
			const size_t length =
				MAX(name_length(word, option->name, takes_value, abbreviated),
				    name_length(word, option->alias, takes_value, abbreviated));
			const bool keeps_equals =
				length == 2 && parser->style & OPTIONS_LIKE_GETOPT;
			char *rest = word + length;

			if (!length)
				continue;
			match = (struct match){ table, option,
						*rest ? rest + (*rest == '=' && !keeps_equals)
						      : NULL };
			if (applies(table, option))
				return match;
		}
	}
	return match;
}

static bool is_help(const struct option_parser *parser, const char *word)
{
	if (parser->style & OPTIONS_PASS_UNKNOWN)
		return false;
	return !strcmp(word, "-h") ||
	       name_length(word, "--help", false, parser->style & OPTIONS_LIKE_GETOPT);
}

static struct match find_option(const struct option_parser *parser, char *word)
{
	const struct match exact = find_row(parser, word, false);

	if (exact.option || !(parser->style & OPTIONS_LIKE_GETOPT) || is_help(parser, word))
		return exact;
	return find_row(parser, word, true);
}

static bool is_operand(const struct option_parser *parser, const char *word)
{
	return word[0] != '-' || !word[1] || parser->style & OPTIONS_PASS_UNKNOWN ||
	       (word[1] != '-' && parser->style & OPTIONS_PASS_SINGLE_DASH);
}

static void store_integer(const struct option_use *use, uint64_t number)
{
	const uint32_t narrow = (uint32_t)number;

	if (use->option->size == sizeof(number))
		memcpy(use->member, &number, sizeof(number));
	else
		memcpy(use->member, &narrow, sizeof(narrow));
}

static bool store(const struct option_use *use)
{
	const struct option_spec *option = use->option;
	uint64_t number;

	if (option->kind == OPTION_KIND_FLAG) {
		*(bool *)use->member = true;
		return true;
	}
	if (option->kind == OPTION_KIND_CUSTOM)
		return option->parse(use);
	if (!use->value)
		return false;
	if (option->kind == OPTION_KIND_STRING) {
		*(const char **)use->member = use->value;
		return true;
	}
	if (option->kind == OPTION_KIND_NUMBER) {
		if (!parse_number(use->value, option->min, option->max, &number))
			return false;
		store_integer(use, number);
		return true;
	}
	for (number = 0; number <= option->max; number++) {
		if (option->choices[number] && !strcmp(option->choices[number], use->value)) {
			store_integer(use, number);
			return true;
		}
	}
	return false;
}

static bool fail_invalid(const struct option_spec *option, const char *value,
			 struct bt_error *error)
{
	struct suggestion suggestion = { .typed = value };
	char range[80] = "";

	for (size_t i = 0; option->choices && i <= option->max; i++)
		suggestion_offer(&suggestion, option->choices[i]);
	if (option->kind == OPTION_KIND_NUMBER && option->max < INT32_MAX)
		snprintf(range, sizeof(range), ": give a number from %ju to %ju",
			 (uintmax_t)option->min, (uintmax_t)option->max);
	return bt_fail(error, "'%s' is not a valid value for %s %s (%s)%s%s", value, option->name,
		       option->value_name ? option->value_name : "", option->help, range,
		       suggestion_hint(&suggestion));
}

static bool take_option(const struct match *match, struct bt_error *error)
{
	const struct option_spec *option = match->option;
	char *settings = match->table->settings;
	const struct option_use use = { option, settings, settings + option->offset, match->value,
					error };
	char typed[256]; /* a custom parser may cut the value up */

	if (!applies(match->table, option))
		return bt_fail(error, "%s does not apply here", option->name);
	if (option->value_name && !match->value)
		return bt_fail(error, "%s needs a value: %s %s", option->name, option->name,
			       option->value_name);
	snprintf(typed, sizeof(typed), "%s", match->value ? match->value : "");
	error->message[0] = '\0';
	if ((!option->value_name || *typed) && store(&use))
		return true;
	return !error->message[0] && fail_invalid(option, typed, error);
}

static bool fail_unknown(const struct option_parser *parser, const char *word,
			 struct bt_error *error)
{
	char name[64];
	struct suggestion suggestion = { .typed = name };

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(word, "="), word);
	for (size_t i = 0; i < MAX_OPTION_TABLES; i++) {
		for (const struct option_spec *option = NULL;
		     (option = option_table_next(&parser->tables[i], option));) {
			suggestion_offer(&suggestion, option->name);
			suggestion_offer(&suggestion, option->alias);
		}
	}
	suggestion_offer(&suggestion, "--help");
	return bt_fail(error, "there is no option %s%s", word, suggestion_hint(&suggestion));
}

/* Takes the leading flags of a bundle such as "-hoFILE", and leaves the last option in `*word`. */
static bool take_bundled_flags(struct option_parser *parser, char **word, struct bt_error *error)
{
	while ((*word)[0] == '-' && strlen(*word) > 2 && (*word)[1] != '-') {
		char flag[] = { '-', (*word)[1], '\0' };
		const struct match match = find_option(parser, flag);

		if (!match.option && is_help(parser, flag))
			parser->wants_help = true;
		else if (!match.option || match.option->value_name)
			break;
		else if (!take_option(&match, error))
			return false;
		*++*word = '-';
	}
	return true;
}

/* Moves a word that is not an operand in front of the operands that have been seen. */
static void move_before_operands(struct option_parser *parser, char **words, size_t index)
{
	char *word = words[index];
	char **operands = words + parser->first_operand++;

	memmove(operands + 1, operands, (size_t)(words + index - operands) * sizeof(*words));
	*operands = word;
}

bool options_parse(struct option_parser *parser, char **words, size_t count, struct bt_error *error)
{
	const struct option_spec *previous = NULL;
	bool options_ended = false;

	parser->first_operand = 0;
	for (size_t i = 0; i < count; i++) {
		char *word = words[i];
		struct match match = { 0 };

		if (!options_ended && parser->style & OPTIONS_LIKE_GETOPT &&
		    !take_bundled_flags(parser, &word, error))
			return false;
		if (!options_ended)
			match = find_option(parser, word);
		if (match.option) {
			if (match.option->value_name && !match.value && i + 1 < count) {
				move_before_operands(parser, words, i++);
				match.value = words[i];
			}
			if (!take_option(&match, error))
				return false;
			previous = match.option;
		} else if (!options_ended && !strcmp(word, "--")) {
			options_ended = true;
		} else if (!options_ended && is_help(parser, word)) {
			parser->wants_help = true;
		} else if (options_ended || is_operand(parser, word)) {
			if (parser->take_operand &&
			    !parser->take_operand(parser->context, word, previous, error))
				return false;
			if (parser->style & OPTIONS_COME_FIRST)
				options_ended = true;
			continue;
		} else {
			return fail_unknown(parser, word, error);
		}
		move_before_operands(parser, words, i);
	}
	return true;
}

size_t option_documented_names(const struct option_spec *option, const char *names[2])
{
	const bool shows_alias = option->alias && is_short(option->name) != is_short(option->alias);
	const bool alias_first = shows_alias && is_short(option->alias);

	names[alias_first] = option->name;
	names[!alias_first] = option->alias;
	return shows_alias ? 2 : 1;
}

void option_table_describe(const struct option_table *table, struct text *help)
{
	for (const struct option_spec *option = NULL;
	     (option = option_table_next(table, option));) {
		const char *names[2];
		const bool has_two = option_documented_names(option, names) == 2;
		char usage[80];

		snprintf(usage, sizeof(usage), "%s%s%s %s", names[0], has_two ? ", " : "",
			 has_two ? names[1] : "", option->value_name ? option->value_name : "");
		text_printf(help, "  %-*s %s\n", HELP_NAME_WIDTH, usage, option->help);
	}
}
