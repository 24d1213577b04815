/* Creates a comparison, and gives functions their keys. */
#include "decoder/diff/diff.h"

#include <support/part_names.h>
#include <support/thunk_names.h>
#include <support/util.h>

enum {
	PART_NODES = 150000, /* the profiles of both runs are in memory beside a call tree */
};

static bool add_run(struct bt_diff *diff, const struct bt_diff_run *input, struct bt_error *error)
{
	if (!vec_push(&diff->runs, (struct diff_run){ .input = *input }))
		return bt_fail_no_memory(error);
	return compact_profile_read(&vec_last(&diff->runs)->profile, input, error);
}

struct bt_diff *bt_diff_new(const struct bt_diff_run *runs, size_t count, struct bt_error *error)
{
	struct bt_diff *diff = calloc(1, sizeof(*diff));
	bool ok = diff;

	if (!diff)
		bt_fail_no_memory(error);
	else if (count < 2)
		ok = bt_fail(error, "a comparison needs at least two runs");
	for (size_t i = 0; ok && i < count; i++)
		ok = add_run(diff, &runs[i], error);
	if (ok && (match_binaries(diff) || bt_fail_no_memory(error)))
		return diff;
	bt_diff_free(diff);
	return NULL;
}

void bt_diff_free(struct bt_diff *diff)
{
	if (!diff)
		return;
	vec_each(run, &diff->runs) {
		compact_profile_free(&run->profile);
		vec_free(&run->binaries);
		map_free(&run->new_numbers);
		set_free(&run->compiled);
	}
	vec_free(&diff->runs);
	vec_free(&diff->functions);
	map_free(&diff->function_numbers);
	vec_free(&diff->totals);
	vec_free(&diff->lines);
	vec_free(&diff->decisions);
	arena_free(&diff->callers);
	arena_free(&diff->names);
	free(diff);
}

const struct bt_diff_totals *bt_diff_totals(const struct bt_diff *diff, size_t run)
{
	return &diff->runs.items[run].profile.totals;
}

bool visit_call_tree(const struct diff_run *run, struct bt_calltree_options options,
		     struct bt_error *error)
{
	struct bt_calltree *tree;

	options.part_nodes = PART_NODES;
	tree = bt_calltree_new(run->input.recording, &run->input.walk, &options, error);
	if (!tree)
		return false;
	bt_calltree_free(tree);
	return true;
}

/* Only known suffixes are cut, because the names of Go's functions have dots of their own. */
size_t plain_name_length(const char *name)
{
	static const char *const suffixes[] = { "isra",        "constprop", "part",       "cold",
						"lto_priv",    "llvm",      "localalias", "__uniq",
						"specialized", "__part",    "warm",       "eh" };

	for (const char *dot = name; (dot = strchr(dot, '.')); dot++) {
		const size_t length = strcspn(dot + 1, ".]");

		for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
			if (strlen(suffixes[i]) == length && !strncmp(dot + 1, suffixes[i], length))
				return (size_t)(MIN(dot, strstr(name, " [clone ") ?: dot) - name);
	}
	return strlen(name);
}

uint64_t name_key(const struct diff_run *run, const struct bt_place *place, const char *name)
{
	const size_t length = plain_name_length(name);
	uint64_t key = binary_key(run, place);

	for (size_t done = 0; done < length; done += sizeof(uint64_t)) {
		uint64_t word = 0;

		memcpy(&word, name + done, MIN(sizeof(word), length - done));
		key = mix(key, word);
	}
	return key;
}

uint64_t function_key(const struct diff_run *run, const struct bt_function *function)
{
	const struct bt_place *entry = &function->entry;

	if (function->name)
		return name_key(run, entry, function->name);
	return function->size && !is_rebuilt(run, entry)
		       ? mix(binary_key(run, entry), entry->link_address)
		       : binary_key(run, entry);
}

/*
 * A part that the compiler split off, as "f.part.0" or "f.cold", is entered during a call of the
 * function.
 */
bool is_split_part(const char *name)
{
	const char *suffix = name ? name + plain_name_length(name) : "";

	return strstr(suffix, ".part") || is_part_name(name);
}

bool name_row(struct bt_diff *diff, enum bt_side side, const char *name, struct bt_diff_row *row)
{
	row->is_of_old_build = side == BT_OLD && is_rebuilt(run_of_side(diff, side), &row->place);
	row->is_stub = name && is_stub_name(name);
	return !name ||
	       (row->name = arena_printf(&diff->names, "%.*s", (int)plain_name_length(name), name));
}
