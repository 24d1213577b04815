/* callers FILE FUNCTION: prints who made each call to FUNCTION in a recording. */
#include <btplug/history.h>
#include <stdio.h>
#include <string.h>

static bool print_calls(void *function, const struct bt_batch *batch)
{
	for (const struct bt_item *run = batch->items; run < batch->items + batch->count; run++) {
		if (run->kind != BT_KIND_CALL && run->kind != BT_KIND_IND_CALL)
			continue;
		const char *callee = bt_space_locate(batch->space, run->to).symbol;
		const char *caller = bt_space_locate(batch->space, run->from).symbol;
		if (callee && !strcmp(callee, function))
			printf("%s\n", caller ? caller : "-");
	}
	return true;
}

int main(int argc, char **argv)
{
	struct bt_error error = { "usage: callers FILE FUNCTION" };
	struct bt_open_options options = { 0 };
	struct bt_recording *file = argc == 3 ? bt_recording_open(argv[1], &options, &error) : NULL;
	struct bt_walk walk = { .visit = print_calls, .context = argv[argc - 1] };
	bool walked = file && bt_history_walk(file, &walk, &error) != BT_WALK_FAILED;
	if (!walked)
		fprintf(stderr, "%s\n", error.message);
	bt_recording_close(file);
	return !walked;
}
