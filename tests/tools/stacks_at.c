/*
 * stacks_at FILE ADDRESS: each time history enters the function at ADDRESS, prints
 * the return addresses on the rebuilt stack that lie in the same binary, innermost first.
 * For recordings of one thread.
 */
#include "tests/fixture/must.h"

#include <btplug/callstack.h>

#include <inttypes.h>

struct watch {
	struct bt_callstack *stack;
	uint64_t address;
};

static void print_stack(const struct watch *watch, const struct bt_space *space)
{
	const char *binary = bt_space_locate(space, watch->address).binary;
	const struct bt_frame *frame;

	for (size_t i = 0; (frame = bt_callstack_frame(watch->stack, i)); i++)
		if (frame->entered_by != BT_TRANSFER_TAIL_CALL &&
		    bt_space_locate(space, frame->return_address).binary == binary)
			printf("0x%" PRIx64 " ", frame->return_address);
	puts("");
}

static bool visit(void *context, const struct bt_batch *batch)
{
	const struct watch *watch = context;

	for (const struct bt_item *item = batch->items; item < batch->items + batch->count; item++)
		if (bt_callstack_apply(watch->stack, batch->space, item) &&
		    item->to == watch->address)
			print_stack(watch, batch->space);
	return true;
}

int main(int argc, char **argv)
{
	struct watch watch = { bt_callstack_new(), argc == 3 ? strtoull(argv[2], NULL, 16) : 0 };
	struct bt_error error;
	struct bt_recording *recording =
		argc == 3 ? bt_recording_open(argv[1], NULL, &error) : NULL;

	MUST(watch.stack && recording);
	MUST(bt_history_walk(recording, &(struct bt_walk){ .visit = visit, .context = &watch },
			     &error) == BT_WALK_WHOLE);
	bt_recording_close(recording);
	bt_callstack_free(watch.stack);
	return 0;
}
