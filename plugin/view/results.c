#include "plugin/view/results.h"

#include "plugin/view/function_copies.h"
#include "plugin/view/malloc_tuning.h"

#include <btplug/settle.h>

/* A smaller result takes a few megabytes, and is kept whatever else is computed. */
enum {
	LARGE_PROFILE_BLOCKS = 20000,
	LARGE_TREE_NODES = 50000,
	HUGE_PROFILE_BLOCKS = 60000, /* leaves no room for building a call tree or counting loops */
};

static void free_paths(struct results *results)
{
	bt_paths_free(results->paths);
	bt_copies_free(results->copies);
	text_free(&results->function);
	results->function = (struct text){ 0 };
	results->paths = NULL;
	results->copies = NULL;
}

static void free_profile(struct results *results)
{
	free_paths(results);
	bt_profile_free(results->profile);
	results->profile = NULL;
}

void results_free(struct results *results)
{
	free_profile(results);
	bt_loops_free(results->loops);
	bt_calltree_free(results->tree);
	text_free(&results->selection);
	*results = (struct results){ .is_kept = results->is_kept,
				     .paths_version = results->paths_version };
}

static size_t count_blocks(const struct results *results)
{
	return results->profile ? bt_profile_counts(results->profile)->block_count : 0;
}

/*
 * A pass over a large program needs most of the memory target, so a large tree is freed. What the
 * session's earlier passes have freed goes back to the system too.
 */
static void prepare_pass(struct results *results)
{
	const bool has_large_tree =
		results->tree &&
		(bt_calltree_counts(results->tree)->node_count >= LARGE_TREE_NODES ||
		 bt_calltree_counts(results->tree)->part_count > 1);

	if (has_large_tree) {
		bt_calltree_free(results->tree);
		results->tree = NULL;
	}
	trim_heap();
}

void results_free_large(struct results *results)
{
	if (count_blocks(results) >= LARGE_PROFILE_BLOCKS)
		free_profile(results);
	prepare_pass(results);
}

static void add_number(struct text *key, uint64_t number)
{
	text_add_bytes(key, (const char *)&number, sizeof(number));
}

static void add_array(struct text *key, const void *items, size_t size)
{
	add_number(key, size);
	text_add_bytes(key, items, size);
}

static void add_string(struct text *key, const char *string)
{
	add_array(key, string, string ? strlen(string) + 1 : 0);
}

static void add_function(struct text *key, const struct bt_function *function)
{
	add_number(key, (uintptr_t)function->entry.binary);
	add_number(key, function->entry.link_address);
}

static void add_selection(struct text *key, const struct bt_selection *selection,
			  const struct bt_summary *summary)
{
	add_array(key, selection->pids, selection->pid_count * sizeof(*selection->pids));
	add_array(key, selection->tids, selection->tid_count * sizeof(*selection->tids));
	add_array(key, selection->cpus, selection->cpu_count * sizeof(*selection->cpus));
	add_array(key, selection->times, selection->time_count * sizeof(*selection->times));
	add_number(key, selection->comm_count);
	for (size_t i = 0; i < selection->comm_count; i++)
		add_string(key, selection->comms[i]);
	add_string(key, selection->core);
	add_number(key, selection->times_one_core && summary->core_count);
	if (!selection->under)
		return;
	add_function(key, selection->under);
	add_number(key, selection->call);
	for (size_t i = 0; i < selection->copy_count; i++) {
		add_function(key, &selection->copies[i].container);
		add_number(key, (uintptr_t)selection->copies[i].inlined);
	}
}

static bool is_same_key(const struct text *a, const struct text *b)
{
	return !a->failed && !b->failed && a->bytes.count == b->bytes.count &&
	       !memcmp(a->bytes.items, b->bytes.items, a->bytes.count);
}

/* Frees the results unless they are of the history that the walk selects. */
static bool select_history(struct results *results, const struct bt_recording *recording,
			   const struct bt_walk *walk, struct bt_error *error)
{
	struct text selection = { 0 };

	add_selection(&selection, &walk->selection, bt_recording_summary(recording));
	if (results->recording == recording && is_same_key(&results->selection, &selection)) {
		text_free(&selection);
		return true;
	}
	results_free(results);
	results->recording = recording;
	results->selection = selection;
	return !selection.failed || bt_fail_no_memory(error);
}

struct bt_profile *results_profile(struct results *results, const struct bt_recording *recording,
				   const struct bt_walk *walk, unsigned omissions,
				   struct bt_error *error)
{
	const struct bt_summary *summary = bt_recording_summary(recording);

	if (!select_history(results, recording, walk, error))
		return NULL;
	if (results->is_kept)
		omissions &= ~(unsigned)(BT_WITHOUT_BRANCHES | BT_WITHOUT_MEDIANS);
	if (!bt_has_durations(summary))
		omissions |= BT_WITHOUT_DURATIONS;
	if (!results->profile || (results->omissions & ~omissions)) {
		free_profile(results);
		/* Without timing, there is room for a large tree beside this pass. */
		if (summary->has_cycles || bt_has_durations(summary))
			prepare_pass(results);
		else
			trim_heap();
		results->omissions = omissions & ~(unsigned)ONLY_FOR_LOOPS;
		results->profile =
			bt_profile_new_without(recording, walk, results->omissions, error);
	}
	return results->profile;
}

const struct bt_copies *results_copies(struct results *results, const struct host *host,
				       const char *function, struct bt_error *error)
{
	if (results->copies && !strcmp(text_string(&results->function), function))
		return results->copies;
	free_paths(results);
	text_add(&results->function, function);
	if (results->function.failed)
		bt_fail_no_memory(error);
	else
		results->copies = copies_in_profile(host, results->recording, results->profile,
						    function, error);
	return results->copies;
}

struct bt_paths *results_paths(struct results *results, const struct bt_walk *walk,
			       struct bt_error *error)
{
	if (!results->paths) {
		prepare_pass(results);
		results->paths_version++;
		results->paths = bt_paths_of_copies(results->recording, walk, results->profile,
						    results->copies, error);
	}
	return results->paths;
}

const struct bt_loops *results_loops(struct results *results, const struct bt_walk *walk,
				     struct bt_error *error)
{
	if (results->loops)
		return results->loops;
	prepare_pass(results);
	if (results->is_kept && count_blocks(results) < HUGE_PROFILE_BLOCKS) {
		results->loops = bt_loops_new(results->recording, walk, results->profile, error);
		return results->loops;
	}
	free_paths(results);
	results->omissions |= ONLY_FOR_LOOPS;
	results->loops = bt_loops_new_emptying(results->recording, walk, results->profile, error);
	if (!results->loops)
		free_profile(results);
	return results->loops;
}

/* A tree keeps the nodes of only its last part, but the function totals of all parts. */
static bool can_reuse_tree(const struct results *results, const struct bt_calltree_options *options)
{
	return results->tree && results->tree_has_inlined == options->with_inlined &&
	       !options->visit_run &&
	       (!options->visit_part || bt_calltree_counts(results->tree)->part_count == 1);
}

const struct bt_calltree *results_call_tree(struct results *results,
					    const struct bt_recording *recording,
					    const struct bt_walk *walk,
					    const struct bt_calltree_options *options,
					    struct bt_error *error)
{
	if (!select_history(results, recording, walk, error))
		return NULL;
	if (!can_reuse_tree(results, options)) {
		if (count_blocks(results) >= HUGE_PROFILE_BLOCKS)
			free_profile(results);
		prepare_pass(results);
		bt_calltree_free(results->tree);
		results->tree = bt_calltree_new(recording, walk, options, error);
		results->tree_has_inlined = options->with_inlined;
	} else if (options->visit_part && !options->visit_part(options->context, results->tree)) {
		bt_fail_no_memory(error);
		return NULL;
	}
	return results->tree;
}
