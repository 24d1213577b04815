/* Tests the options of the views, and the splitting of a line into words. */
#include "plugin/view/options.h"
#include "plugin/view/split_words.h"
#include "tests/unit/unit.h"

#include <support/util.h>

struct parsed {
	word_list words;
	struct request request;
	struct bt_error error;
};

static bool parse(struct parsed *parsed, const char *line)
{
	*parsed = (struct parsed){ 0 };
	REQUIRE(words_split(&parsed->words, line));
	return request_parse(&parsed->request, ~(unsigned)(OPTIONS_NO_ARGUMENT | OPTIONS_DIFF),
			     parsed->words.items, parsed->words.count, &parsed->error);
}

static void forget(struct parsed *parsed)
{
	request_free(&parsed->request);
	words_free(&parsed->words);
}

TEST(options, values_can_be_attached_or_apart)
{
	struct parsed parsed;
	const struct request *request = &parsed.request;

	REQUIRE(parse(&parsed,
		      "-n5 --cpu=0,2-4 -i 'a b' --elf x:y:0x400000 --cpu-model 6/0x4f -q -q"));
	EXPECT_EQ(request->limit, 5);
	EXPECT_EQ(request->cpus.count, 4);
	EXPECT_TEXT(request->input, "a b");
	EXPECT_TEXT(request->code.items->path, "x:y");
	EXPECT_EQ(request->code.items->address, 0x400000);
	EXPECT_EQ(request->open.cpu.model, 79);
	EXPECT_EQ(request->mode, HISTORY_PSB);
	forget(&parsed);
}

TEST(options, words_after_an_input_are_inputs_once_there_is_an_argument)
{
	struct parsed parsed;
	const struct request *request = &parsed.request;

	REQUIRE(parse(&parsed, "-i a main -i b c -n 1"));
	EXPECT_TEXT(request->input, "a");
	EXPECT_TEXT(request->argument, "main");
	REQUIRE(request->more_inputs.count == 2);
	EXPECT_TEXT(request->more_inputs.items[1], "c");
	forget(&parsed);
}

static void expect_range(const char *line, size_t index, uint64_t first, uint64_t last)
{
	struct parsed parsed;

	REQUIRE(parse(&parsed, line) && index < parsed.request.times.count);
	EXPECT_EQ(parsed.request.times.items[index].range.first, first);
	EXPECT_EQ(parsed.request.times.items[index].range.last, last);
	forget(&parsed);
}

TEST(options, times_are_perfs)
{
	expect_range("--time 96938812.448427905,", 0, UINT64_C(96938812448427905), UINT64_MAX);
	expect_range("--time ',1.5 2,3'", 0, 0, 1500000000);
	expect_range("--time ',1.5 2,3'", 1, 2000000000, 3000000000);
	expect_range("--time 10%/2,50%-62.5%", 0, 100000000, 200000000);
	expect_range("--time 10%/2,50%-62.5%", 1, 500000000, 625000000);
}

TEST(options, wrong_values_are_refused_by_name)
{
	static const char *const lines[][2] = {
		{ "-n -1", "-n" },
		{ "-n 1x", "-n" },
		{ "-j 0", "-j" },
		{ "--tid", "--tid" },
		{ "--pid 1,", "--pid" },
		{ "--cpu 3-1", "--cpu" },
		{ "--time 2,1", "--time" },
		{ "--time 10%/11", "--time" },
		{ "--raw code", "--raw" },
		{ "--format xml", "xml" },
		{ "--insns --calls", "one" },
		{ "--insn", "mean --insns" },
		{ "--format jsno", "mean json" },
		{ "-i a --pt b", "either" },
		{ "main -i a -n 1 b", "too many" },
		{ "--cpu-model 6", "F/M" },
		{ "-n 99999999999999999999", "-n" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		struct parsed parsed;

		if (parse(&parsed, lines[i][0]) || !strstr(parsed.error.message, lines[i][1]))
			EXPECT_TEXT(lines[i][0], "a refusal that names it");
		forget(&parsed);
	}
}

TEST(options, quotes_and_backslashes_group_words)
{
	AUTO_FREE struct text joined = { 0 };
	word_list words = { 0 };

	REQUIRE(words_split(&words, " a\\ b\t'c \"d'\"e\\\"\" '' f\\"));
	REQUIRE(words_split(&words, " \n") && words_split(&words, "'open quote"));
	vec_each(word, &words)
		text_printf(&joined, "[%s]", *word);
	EXPECT_TEXT(text_string(&joined), "[a b][c \"de\"][][f][open quote]");
	words_free(&words);
}
