/*
 * path_ends FILE FUNCTION RANK [cycles]: prints the ordinal and the address at which each
 * occurrence ends; or the cycles that it took.
 */
#include "tests/fixture/must.h"

#include <btplug/paths.h>

#include <inttypes.h>

static bool print(void *context, const struct bt_occurrence *found)
{
	(void)context;
	return printf("%" PRIu64 " 0x%" PRIx64 "\n", found->ordinal, found->address) > 0;
}

static bool print_cycles(void *context, const struct bt_occurrence *found)
{
	(void)context;
	return printf("%" PRIu64 "\n", found->cycles) > 0;
}

int main(int argc, char **argv)
{
	const struct bt_walk walk = { 0 };
	struct bt_recording *recording;
	struct bt_function function;
	struct bt_paths *paths;
	struct bt_error error;
	size_t index;

	MUST(argc == 4 || argc == 5);
	index = strtoul(argv[3], NULL, 10) - 1;
	recording = bt_recording_open(argv[1], &(struct bt_open_options){ 0 }, &error);
	MUST(recording && bt_function_find(recording, argv[2], &function, &error));
	paths = bt_paths_new(recording, &walk, &function, &error);
	MUST(paths && index < bt_paths_ranking(paths)->path_count);
	MUST(bt_paths_visit(paths, &walk, index, argc == 5 ? print_cycles : print, NULL, &error) ==
	     BT_WALK_WHOLE);
	bt_paths_free(paths);
	bt_recording_close(recording);
	return 0;
}
