/* Tests the table-driven option parser on a table of its own. */
#include "plugin/view/option_parser.h"
#include "plugin/view/split_words.h"
#include "tests/unit/unit.h"

#include <support/util.h>

enum colour {
	COLOUR_UNSET,
	COLOUR_RED,
	COLOUR_GREEN,
};

struct settings {
	bool software;
	uint32_t count;
	uint32_t after_count;
	uint64_t big;
	const char *output;
	enum colour colour;
	size_t length;
};

static bool parse_length(const struct option_use *use)
{
	*(size_t *)use->member = strlen(use->value);
	if (!strcmp(use->value, "huge"))
		return bt_fail_no_memory(use->error);
	return !strchr(use->value, '!');
}

static const char *const colours[] = { [COLOUR_RED] = "red", [COLOUR_GREEN] = "green" };

static const struct option_spec options[] = {
	{ "--software", NULL, NULL, "a flag", OPTION_FLAG(struct settings, software) },
	{ "-n", NULL, "N", "a count", OPTION_NUMBER(struct settings, count, 1, 64) },
	{ "--size", "-s", "N", "a size", OPTION_NUMBER(struct settings, big, 0, UINT64_MAX) },
	{ "-o", "--output", "FILE", "a file", OPTION_STRING(struct settings, output) },
	{ "--colour", "--color", "NAME", "a colour",
	  OPTION_CHOICE(struct settings, colour, colours), .groups = 1 },
	{ "--length", NULL, "TEXT", "a text",
	  OPTION_CUSTOM(struct settings, length, parse_length) },
	{ "--other", NULL, NULL, "elsewhere", OPTION_FLAG(struct settings, software), .groups = 2 },
	{ 0 },
};

static struct settings settings;
static struct option_parser parser;
static struct bt_error error;
static word_list words;

static bool parse(unsigned style, const char *line)
{
	words_free(&words);
	REQUIRE(words_split(&words, line));
	settings = (struct settings){ .after_count = 7 };
	parser = (struct option_parser){ .tables = { { options, &settings, 1 } }, .style = style };
	return options_parse(&parser, words.items, words.count, &error);
}

static void expect_operands(unsigned style, const char *line, const char *expected)
{
	AUTO_FREE struct text operands = { 0 };

	REQUIRE(parse(style, line));
	for (size_t i = parser.first_operand; i < words.count; i++)
		text_printf(&operands, "[%s]", words.items[i]);
	EXPECT_TEXT(text_string(&operands), expected);
}

TEST(option_parser, each_kind_of_value_reaches_its_member)
{
	REQUIRE(parse(0, "--software -n0x10 -s=5000000000 --output -x --color=green --length abc"));
	EXPECT_EQ(settings.software, true);
	EXPECT_EQ(settings.count, 16);
	EXPECT_EQ(settings.after_count, 7);
	EXPECT_EQ(settings.big, 5000000000);
	EXPECT_TEXT(settings.output, "-x");
	EXPECT_EQ(settings.colour, COLOUR_GREEN);
	EXPECT_EQ(settings.length, 3);
	EXPECT_EQ(parser.wants_help, false);
}

TEST(option_parser, the_style_decides_which_words_are_operands)
{
	expect_operands(0, "a -n 3 - --software b -- -n", "[a][-][b][-n]");
	expect_operands(OPTIONS_COME_FIRST, "-n 3 f if x -n 4 --", "[f][if][x][-n][4][--]");
	EXPECT_EQ(settings.count, 3);
	expect_operands(OPTIONS_COME_FIRST, "--software -- -- -h", "[--][-h]");
	expect_operands(OPTIONS_PASS_SINGLE_DASH, "-12 -h", "[-12]");
	EXPECT_EQ(parser.wants_help, true);
	EXPECT_EQ(parse(OPTIONS_PASS_SINGLE_DASH, "--12"), false);
	expect_operands(OPTIONS_COME_FIRST | OPTIONS_PASS_UNKNOWN, "--software --help -n 1",
			"[--help][-n][1]");
}

TEST(option_parser, getopt_style_takes_abbreviations_and_bundles)
{
	REQUIRE(parse(OPTIONS_LIKE_GETOPT, "--so --ou=a --he"));
	EXPECT_EQ(settings.software && parser.wants_help, true);
	EXPECT_TEXT(settings.output, "a");
	REQUIRE(parse(OPTIONS_LIKE_GETOPT, "-o=a"));
	EXPECT_TEXT(settings.output, "=a");
	expect_operands(OPTIONS_LIKE_GETOPT, "--s 1 -hho b", "[1]");
	EXPECT_EQ(settings.software && parser.wants_help, true);
	EXPECT_TEXT(settings.output, "b");
	EXPECT_EQ(parse(0, "--so"), false);
}

TEST(option_parser, an_error_names_the_wrong_word)
{
	static const char *const cases[][2] = {
		{ "-n", "-n needs a value: -n N" },
		{ "-n 65",
		  "'65' is not a valid value for -n N (a count): give a number from 1 to 64" },
		{ "-o ''", "'' is not a valid value for -o FILE (a file)" },
		{ "--colour gren",
		  "'gren' is not a valid value for --colour NAME (a colour) (did you mean green?)" },
		{ "--length a!", "'a!' is not a valid value for --length TEXT (a text)" },
		{ "--software=1", "there is no option --software=1 (did you mean --software?)" },
		{ "--other", "--other does not apply here" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(parse(0, cases[i][0]), false);
		EXPECT_TEXT(error.message, cases[i][1]);
	}
	EXPECT_EQ(parse(0, "--length huge"), false);
	EXPECT_EQ(bt_error_code_of(&error), BT_ERROR_NO_MEMORY);
}

TEST(option_parser, help_lists_the_rows_that_apply)
{
	AUTO_FREE struct text help = { 0 };

	option_table_describe(&(struct option_table){ options, .groups = 1 }, &help);
	EXPECT_TEXT(text_string(&help), "  --software            a flag\n"
					"  -n N                  a count\n"
					"  -s, --size N          a size\n"
					"  -o, --output FILE     a file\n"
					"  --colour NAME         a colour\n"
					"  --length TEXT         a text\n");
}
