/*
 * client RECORDING FUNCTION: prints figures of a recording through the released C API alone. It
 * stands for other people's programs, so it must keep compiling and giving the same results
 * without being edited.
 */
#include <btplug/annotation.h>
#include <btplug/approaches.h>
#include <btplug/functions.h>
#include <btplug/index.h>
#include <btplug/loops.h>
#include <btplug/paths.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct bt_error error = { "" };
static const struct bt_walk whole;

static void *checked(void *result)
{
	if (!result) {
		fprintf(stderr, "%s\n", error.message);
		exit(1);
	}
	return result;
}

struct deepest {
	struct bt_callstack *stack;
	size_t frames;
};

static bool note_depth(void *context, const struct bt_batch *batch)
{
	struct deepest *deepest = context;

	for (size_t i = 0; i < batch->count; i++) {
		bt_callstack_apply(deepest->stack, batch->space, &batch->items[i]);
		if (bt_callstack_size(deepest->stack) > deepest->frames)
			deepest->frames = bt_callstack_size(deepest->stack);
	}
	return true;
}

static void print_history(const struct bt_recording *recording)
{
	struct deepest deepest = { checked(bt_callstack_new()), 0 };
	const struct bt_walk walk = { .visit = note_depth, .context = &deepest };
	struct bt_index *index = checked(bt_index_new(recording, &whole, &error));
	struct bt_position position;
	struct bt_totals totals;
	uint64_t steps = 0;

	if (bt_history_count(recording, &whole, &totals, &error) == BT_WALK_WHOLE)
		printf("instructions %" PRIu64 "\n", totals.instructions);
	if (bt_history_walk(recording, &walk, &error) == BT_WALK_WHOLE)
		printf("deepest %zu\n", deepest.frames);
	for (uint32_t thread = 0; thread < bt_recording_summary(recording)->thread_count; thread++)
		if (bt_index_thread(index, thread) &&
		    bt_index_place(index, thread, 0, BT_FORWARD, &position))
			while (bt_index_step(index, &position, BT_FORWARD, NULL) != BT_STEP_NONE)
				steps++;
	printf("steps %" PRIu64 "\n", steps);
	bt_index_free(index);
	bt_callstack_free(deepest.stack);
}

static void print_profile(const struct bt_recording *recording, const struct bt_function *function)
{
	struct bt_profile *profile = checked(bt_profile_new(recording, &whole, &error));
	struct bt_functions *functions = checked(bt_functions_new(profile, false, &error));
	struct bt_annotation *annotation = checked(bt_annotation_new(profile, function, &error));
	struct bt_loops *loops = checked(bt_loops_new(recording, &whole, profile, &error));
	size_t count;
	const struct bt_function_cost *costs = bt_functions_list(functions, &count);

	for (size_t i = 0; i < count; i++)
		if (costs[i].function.name && !strcmp(costs[i].function.name, function->name))
			printf("calls %" PRIu64 "\n", costs[i].calls);
	printf("entries %" PRIu64 "\n", bt_annotation_list(annotation, &count)->count);

	const struct bt_loop *list = bt_loops_list(loops, &count);
	uint64_t iterations = 0;

	for (size_t i = 0; i < count; i++)
		iterations += list[i].iterations;
	printf("iterations %" PRIu64 "\n", iterations);
	bt_loops_free(loops);
	bt_annotation_free(annotation);
	bt_functions_free(functions);
	bt_profile_free(profile);
}

static void print_paths(const struct bt_recording *recording, const struct bt_function *function)
{
	static struct bt_places entry;

	entry.items[entry.count++] = function->entry;

	struct bt_paths *paths = checked(bt_paths_new(recording, &whole, function, &error));
	struct bt_approaches *approaches =
		checked(bt_approaches_new(recording, &whole, &entry, 1, &error));

	printf("paths %zu\n", bt_paths_ranking(paths)->path_count);
	printf("arrivals %" PRIu64 "\n", bt_approaches_ranking(approaches)->complete);
	bt_approaches_free(approaches);
	bt_paths_free(paths);
}

int main(int argc, char **argv)
{
	const struct bt_open_options options = { 0 };
	struct bt_function function;

	if (argc != 3)
		return 2;

	struct bt_recording *recording = checked(bt_recording_open(argv[1], &options, &error));

	checked(bt_function_find(recording, argv[2], &function, &error) ? &function : NULL);
	print_history(recording);
	print_profile(recording, &function);
	print_paths(recording, &function);
	bt_recording_close(recording);
	return 0;
}
