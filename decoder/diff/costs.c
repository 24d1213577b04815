/* Adds up the costs of two runs side by side, by function or by source line. */
#include "decoder/diff/diff.h"

#include <btplug/functions.h>
#include <btplug/library_code.h>
#include <support/prorate.h>
#include <support/util.h>

/* The row that an instruction belongs to. A key of 0 means that it belongs to none. */
struct owner {
	uint64_t key;
	const char *name;
	bool has_entry;
	bool is_inlined;
	struct bt_place place;
	struct bt_line line;
};

struct tally {
	struct bt_diff *diff;
	diff_rows *rows;
	struct map *by_key; /* to the index of a row plus 1 */
	struct owner (*owner_at)(const struct tally *tally, const struct bt_place *place);
	struct key_set called; /* by function: the functions that ran out of line */
	const char *wanted;    /* by line: the function's name */
	bool seeks_inlined; /* by line: in all binaries, and not only in those that were rebuilt */

	enum bt_side side;
	const struct diff_run *run;
};

static void turn_to(struct tally *tally, enum bt_side side)
{
	tally->side = side;
	tally->run = run_of_side(tally->diff, side);
}

/* Returns NULL on allocation failure. */
static struct bt_diff_cost *cost_of(struct tally *tally, const struct owner *owner)
{
	const uint64_t known = map_get(tally->by_key, owner->key, 0);
	struct bt_diff_row row = { .has_entry = owner->has_entry,
				   .place = owner->place,
				   .line = owner->line };

	if (known)
		return &tally->rows->items[known - 1].costs[tally->side];
	if (!name_row(tally->diff, tally->side, owner->name, &row))
		return NULL;
	return vec_push(tally->rows, row) &&
			       map_put(tally->by_key, owner->key, 0, tally->rows->count)
		       ? &vec_last(tally->rows)->costs[tally->side]
		       : NULL;
}

static struct owner function_owner(const struct diff_run *run, const struct bt_function *function)
{
	const uint64_t key = function_key(run, function);

	return (struct owner){ key, function->name, key != binary_key(run, &function->entry),
			       .place = function->entry };
}

static struct owner function_at(const struct tally *tally, const struct bt_place *place)
{
	const char *inlined = is_rebuilt(tally->run, place)
				      ? bt_space_inlined(place->space, place->address)
				      : NULL;
	const uint64_t key = inlined ? name_key(tally->run, place, inlined) : 0;
	struct bt_function function = function_of(place);
	const struct owner outer = function_owner(tally->run, &function);

	return key != outer.key && set_has(&tally->called, key)
		       ? (struct owner){ key, inlined, .is_inlined = true, .place = *place }
		       : outer;
}

/* Accepts "f" for "f.isra.0", "ns::f" and "f<int>". */
static bool has_name(const char *name, const char *wanted)
{
	const size_t length = strlen(wanted);

	for (const char *at = name; at; at = strstr(at, "::"), at = at ? at + 2 : NULL)
		if (!strncmp(at, wanted, length) &&
		    (plain_name_length(at) == length || (at[length] == '<' && !strstr(at, ">::"))))
			return true;
	return false;
}

/* A library function that is asked for by name keeps its own lines. */
static struct owner line_at(const struct tally *tally, const struct bt_place *place)
{
	struct bt_source_frames frames;
	struct owner owner = { .name = function_of(place).name,
			       .place = *place,
			       .line = bt_charged_frames(place, &frames) };

	if (!has_name(owner.name, tally->wanted))
		owner.name = frames.count > 1 ? frames.frames[frames.count - 1]->name : NULL;
	if (has_name(owner.name, tally->wanted)) {
		owner.key = charged_line_key(tally->run, place);
	} else {
		owner.name = bt_space_inlined(place->space, place->address);
		if (!has_name(owner.name, tally->wanted))
			return (struct owner){ 0 };
		owner.key = line_key(tally->run, place);
		owner.line = bt_space_line(place->space, place->address);
	}
	if (!owner.key)
		owner.key = name_key(tally->run, place, owner.name);
	return owner;
}

/* `executions` gets the count of each instruction if it is not NULL. */
static bool add_block(struct tally *tally, const struct compact_block *block,
		      struct map *executions)
{
	struct bt_place at = start_of(block);

	for (uint32_t i = 0; i < block->insns;
	     i++, at = place_after(at, insn_at(&at, block->is_32bit))) {
		const struct owner owner = tally->owner_at(tally, &at);
		struct bt_diff_cost *cost = owner.key ? cost_of(tally, &owner) : NULL;
		uint64_t count;

		if (!owner.key)
			continue;
		if (!cost)
			return false;
		cost->insns += block->count;
		cost->cycles += share_of(block->cycles, i, 1, block->insns);
		cost->is_inlined |= owner.is_inlined;
		if (!executions || !block->count)
			continue;
		count = map_get(executions, (uintptr_t)at.binary, at.link_address) + block->count;
		cost->count = MAX(cost->count, count);
		if (!map_put(executions, (uintptr_t)at.binary, at.link_address, count))
			return false;
	}
	return true;
}

static bool add_mispredicts(struct tally *tally)
{
	vec_each(branch, &tally->run->profile.branches) {
		struct bt_diff_cost *cost;
		struct bt_place from;
		struct owner owner;

		if (!branch->mispredicted)
			continue;
		from = bt_place_at(branch->space, branch->from);
		owner = tally->owner_at(tally, &from);
		if (!owner.key)
			continue;
		if (!(cost = cost_of(tally, &owner)))
			return false;
		cost->mispredicts += branch->mispredicted;
	}
	return true;
}

static bool add_function(struct tally *tally, const struct bt_function_cost *function)
{
	const struct owner owner = function_owner(tally->run, &function->function);
	struct bt_diff_cost *cost = cost_of(tally, &owner);

	if (!cost || !set_add(&tally->called, owner.key))
		return false;
	/*
	 * Entries of a part exceed those of the function only if the function's head was inlined.
	 */
	cost->count = is_split_part(owner.name) ? MAX(cost->count, function->calls)
						: cost->count + function->calls;
	/*
	 * The costs in a rebuilt binary depend on what the other run called, and are added later.
	 */
	if (!is_rebuilt(tally->run, &owner.place)) {
		cost->insns += function->insns;
		cost->cycles += function->cost.cycles;
	}
	return true;
}

static bool add_functions(struct tally *tally)
{
	size_t count;
	const struct bt_function_cost *list =
		bt_functions_list(tally->run->profile.functions, &count);
	bool ok = true;

	for (int parts = 0; parts < 2; parts++)
		for (size_t i = 0; ok && i < count; i++)
			if (is_split_part(list[i].function.name) == parts)
				ok = add_function(tally, &list[i]);
	return ok;
}

static bool add_rebuilt_code(struct tally *tally)
{
	vec_each(block, &tally->run->profile.blocks) {
		const struct bt_place start = start_of(block);

		if (is_rebuilt(tally->run, &start) && !add_block(tally, block, NULL))
			return false;
	}
	return add_mispredicts(tally);
}

static bool add_lines(struct tally *tally)
{
	const struct compact_profile *profile = &tally->run->profile;
	struct map executions = { 0 };
	bool ok = true;

	for (size_t i = 0; ok && i < profile->blocks.count; i++) {
		const struct compact_block *block = &profile->blocks.items[i];
		const struct bt_place start = start_of(block);

		if (tally->seeks_inlined || is_rebuilt(tally->run, &start) ||
		    has_name(function_of(&start).name, tally->wanted))
			ok = add_block(tally, block, &executions);
	}
	map_free(&executions);
	return ok && add_mispredicts(tally);
}

/* The new side goes first, so that a row's place is in the new run if it can be. */
static bool for_both_sides(struct tally *tally, bool (*add)(struct tally *tally))
{
	turn_to(tally, BT_NEW);
	if (!add(tally))
		return false;
	turn_to(tally, BT_OLD);
	return add(tally);
}

static bool finish(struct tally *tally, bool ok, struct bt_diff_rows *rows, struct bt_error *error)
{
	*rows = (struct bt_diff_rows){ tally->rows->items, tally->rows->count };
	set_free(&tally->called);
	return ok || bt_fail_no_memory(error);
}

bool bt_diff_functions(struct bt_diff *diff, struct bt_diff_rows *rows, struct bt_error *error)
{
	struct tally tally = { diff, &diff->functions, &diff->function_numbers,
			       .owner_at = function_at };

	diff->functions.count = 0;
	map_free(&diff->function_numbers);
	return finish(&tally,
		      for_both_sides(&tally, add_functions) &&
			      for_both_sides(&tally, add_rebuilt_code),
		      rows, error);
}

bool bt_diff_lines(struct bt_diff *diff, const char *function, struct bt_diff_rows *rows,
		   struct bt_error *error)
{
	struct map numbers = { 0 };
	struct tally tally = { diff, &diff->lines, &numbers, line_at, .wanted = function };
	bool ok;

	diff->lines.count = 0;
	ok = align_lines(diff) && for_both_sides(&tally, add_lines);
	/* Looking for inlined copies everywhere is slow. */
	tally.seeks_inlined = !diff->lines.count;
	ok = ok && (!tally.seeks_inlined || for_both_sides(&tally, add_lines));
	map_free(&numbers);
	return finish(&tally, ok, rows, error);
}
