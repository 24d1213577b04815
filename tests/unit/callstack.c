/* A call stack reports a failed allocation, which its depth limit is not. */
#include "tests/unit/unit.h"

#include <btplug/callstack.h>

#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	DEPTH_LIMIT = 1 << 20
};

/* Each signal pushes a frame, and needs no code. The first one starts the stack. */
static void nest_signals(struct bt_callstack *stack, size_t count)
{
	const struct bt_item item = { .to = 0x1000, .type = BT_ITEM_PAUSE, .kind = BT_KIND_SIGNAL };

	while (count--)
		bt_callstack_apply(stack, NULL, &item);
}

TEST(callstack, the_depth_limit_is_not_a_failure)
{
	struct bt_callstack *stack = bt_callstack_new();

	REQUIRE(stack);
	nest_signals(stack, DEPTH_LIMIT + 1);
	EXPECT_EQ(bt_callstack_size(stack), DEPTH_LIMIT / 2 + 1);
	EXPECT_EQ(bt_callstack_depth(stack).depth, DEPTH_LIMIT);
	EXPECT_EQ(bt_callstack_failed(stack), false);
	bt_callstack_free(stack);
}

/* AddressSanitizer ends a process that cannot map memory. */
#ifndef __SANITIZE_ADDRESS__
static void use_up_memory(void)
{
	static void *volatile block;

	if (setrlimit(RLIMIT_AS, &(struct rlimit){ 0, 0 }))
		_exit(EXIT_FAILURE);
	do
		block = malloc(1 << 16);
	while (block);
}

TEST(callstack, a_failed_allocation_is_reported)
{
	struct bt_callstack *stack = bt_callstack_new();
	int status = -1;
	pid_t child;

	REQUIRE(stack && (child = fork()) >= 0);
	if (!child) {
		use_up_memory();
		nest_signals(stack, DEPTH_LIMIT / 2);
		_exit(bt_callstack_failed(stack) ? EXIT_SUCCESS : EXIT_FAILURE);
	}
	EXPECT_EQ(waitpid(child, &status, 0), child);
	EXPECT_EQ(status, 0);
	bt_callstack_free(stack);
}
#endif
