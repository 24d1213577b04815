/* Tests the merging of call stacks that arrive in parts, in memory and through a file. */
#include "decoder/diff/stack_sorter.h"

#include "tests/unit/unit.h"

#include <stdio.h>
#include <string.h>

enum {
	MAX_DEPTH = 8
};

/* Each letter is a function. A stack costs its position in the list, and 1,000 times that. */
static bool add_part(struct stack_sorter *sorter, enum bt_side side, const char *const *stacks,
		     struct bt_error *error)
{
	REQUIRE(stack_sorter_begin_part(sorter));
	for (uint64_t i = 0; stacks[i]; i++) {
		uint32_t node = 0;

		for (const char *frame = stacks[i]; *frame; frame++) {
			node = stack_sorter_child(sorter, node, (uint8_t)*frame);
			REQUIRE(node);
		}
		sorter->nodes.items[node].own = (struct bt_stack_cost){ i + 1, 1000 * (i + 1) };
	}
	return stack_sorter_end_part(sorter, side, error);
}

static void expect_merged(size_t memory_limit, bool uses_file)
{
	struct stack_sorter sorter = { .memory_limit = memory_limit };
	char frames[MAX_DEPTH], listed[256] = "";
	struct sorted_stack stack;
	struct bt_error error;

	REQUIRE(add_part(&sorter, BT_NEW, (const char *[]){ "mzb", "mza", "mb", NULL }, &error) &&
		add_part(&sorter, BT_NEW, (const char *[]){ NULL }, &error) &&
		add_part(&sorter, BT_NEW, (const char *[]){ "mza", "mbzz", NULL }, &error) &&
		add_part(&sorter, BT_OLD, (const char *[]){ "z", "mba", "mb", "a", NULL },
			 &error) &&
		stack_sorter_finish(&sorter, &error));
	EXPECT_EQ(sorter.has_file, uses_file);
	while (stack_sorter_next(&sorter, &stack)) {
		const size_t length = strlen(listed);

		REQUIRE(stack.depth < MAX_DEPTH);
		frames[stack.depth] = (char)stack.function;
		snprintf(listed + length, sizeof(listed) - length, "%.*s %u %u%s, ",
			 (int)stack.depth + 1, frames, (unsigned)stack.own[BT_OLD].insns,
			 (unsigned)stack.own[BT_NEW].insns,
			 stack.first_side == BT_OLD ? " old" : "");
		EXPECT_EQ(stack.own[BT_OLD].cycles, 1000 * stack.own[BT_OLD].insns);
		EXPECT_EQ(stack.own[BT_NEW].cycles, 1000 * stack.own[BT_NEW].insns);
	}
	EXPECT_TEXT(listed, "a 4 0 old, m 0 0, mb 3 3, mba 2 0 old, mbz 0 0, mbzz 0 2, mz 0 0, "
			    "mza 0 3, mzb 0 1, z 1 0 old, ");
	stack_sorter_free(&sorter);
}

TEST(stack_sorter, each_stack_comes_once_with_the_sums_of_all_parts)
{
	expect_merged(SIZE_MAX, false);
}

TEST(stack_sorter, a_temporary_file_gives_the_same_stacks)
{
	expect_merged(0, true);
	/* The last part is then still in memory when the sorter is finished. */
	expect_merged(40, true);
}
