#include "tests/unit/unit.h"

#include <btplug/error.h>

#include <errno.h>
#include <string.h>

TEST(error, each_way_to_fail_sets_its_code)
{
	struct bt_error error;

	REQUIRE(!bt_fail(&error, "record %d is cut short", 7));
	EXPECT_EQ(bt_error_code_of(&error), BT_ERROR_BAD_DATA);
	EXPECT_TEXT(error.message, "record 7 is cut short");
	REQUIRE(!bt_fail_no_memory(&error));
	EXPECT_EQ(bt_error_code_of(&error), BT_ERROR_NO_MEMORY);
	REQUIRE(!bt_fail_cancelled(&error));
	EXPECT_EQ(bt_error_code_of(&error), BT_ERROR_CANCELLED);
	REQUIRE(!bt_fail_os(&error, ENOENT, "cannot open %s", "perf.data"));
	EXPECT_EQ(bt_error_code_of(&error), BT_ERROR_OS);
	EXPECT_TEXT(error.message, "cannot open perf.data: No such file or directory");
	REQUIRE(!bt_fail_os(&error, ENOMEM, "cannot map it"));
	EXPECT_EQ(bt_error_code_of(&error), BT_ERROR_NO_MEMORY);
}

TEST(error, context_is_added_in_place)
{
	struct bt_error error;

	bt_fail_no_memory(&error);
	bt_fail_as(&error, bt_error_code_of(&error), "libc.so.6: %s", error.message);
	EXPECT_TEXT(error.message, "libc.so.6: out of memory");
	EXPECT_EQ(bt_error_code_of(&error), BT_ERROR_NO_MEMORY);
}

TEST(error, a_long_message_keeps_its_code)
{
	struct bt_error error;

	bt_fail_as(&error, BT_ERROR_CANCELLED, "%2000s", "end");
	EXPECT_EQ(strlen(error.message), sizeof(error.message) - 2);
	EXPECT_EQ(bt_error_code_of(&error), BT_ERROR_CANCELLED);
}
