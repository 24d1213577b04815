/* Tests the edit distance, and the suggestions for mistyped names. */
#include "plugin/view/suggest.h"
#include "tests/unit/unit.h"

#include <support/spelling.h>

static void expect_hint(const char *typed, const char *hint)
{
	static const char *const names[] = { "history", "top", "loops", NULL, "--format", "-n" };
	struct suggestion suggestion = { .typed = typed };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		suggestion_offer(&suggestion, names[i]);
	EXPECT_TEXT(suggestion_hint(&suggestion), hint);
}

TEST(suggest, each_typing_error_counts_once)
{
	EXPECT_EQ(edit_distance("paths", "PATHS"), 0);
	EXPECT_EQ(edit_distance("paths", "path"), 1);
	EXPECT_EQ(edit_distance("paths", "patsh"), 1);
	EXPECT_EQ(edit_distance("paths", "baths"), 1);
	EXPECT_EQ(edit_distance("apths", "pathss"), 2);
	EXPECT_EQ(edit_distance("", "paths"), 5);
}

TEST(suggest, a_near_name_is_suggested)
{
	expect_hint("histroy", " (did you mean history?)");
	expect_hint("hist", " (did you mean history?)");
	expect_hint("tpo", " (did you mean top?)");
	expect_hint("loop", " (did you mean loops?)");
	expect_hint("-format", " (did you mean --format?)");
}

TEST(suggest, a_far_name_is_not)
{
	expect_hint("report", "");
	expect_hint("-x", "");
	expect_hint("--", "");
	expect_hint("", "");
}
