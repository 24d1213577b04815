/* Adds up a profile's blocks and calls by function. */
#include "decoder/base/key_table.h"
#include "decoder/image/branch_class.h"
#include "decoder/image/insn.h"
#include "decoder/image/retpoline.h"
#include "decoder/profile/cfg.h"
#include "decoder/profile/profile_walk.h"

#include <btplug/functions.h>
#include <btplug/inlines.h>

struct bt_functions {
	VEC(struct bt_function_cost) rows;
	struct key_table keys;
};

/* The function, and the inlined function if any, that contains an instruction. */
struct owner {
	struct bt_function function;
	const char *inlined; /* with its scopes */
	uint64_t address;    /* of one of the inlined instructions, in the space of `function` */
};

static struct bt_function function_at(const struct bt_place *place)
{
	struct bt_function function = { .entry = *place };

	bt_function_at(place->space, place->address, &function);
	return function;
}

static const char *innermost_inlined(const struct bt_place *place)
{
	struct bt_source_frames frames;

	bt_space_source_frames(place->space, place->address, &frames);
	return frames.count > 1 ? frames.frames[frames.count - 1]->name : NULL;
}

static struct bt_function_cost empty_row(const struct owner *owner)
{
	const char *plain = owner->inlined
				    ? bt_space_inlined(owner->function.entry.space, owner->address)
				    : NULL;

	return (struct bt_function_cost){ owner->function, plain ? plain : owner->inlined,
					  .scoped_inlined = owner->inlined };
}

static struct bt_function_cost *row_of(struct bt_functions *functions, const struct owner *owner)
{
	const struct bt_function *function = &owner->function;
	const struct key key = { { (uintptr_t)function->entry.binary,
				   function->size ? function->entry.link_address : 0,
				   function->size,
				   owner->inlined ? hash_text(owner->inlined) : 0 } };

	return keyed_item(&functions->keys, &functions->rows, key, empty_row(owner));
}

static bool credit(struct bt_functions *functions, const struct owner *owner,
		   const struct bt_block *block, uint32_t before, uint32_t insns)
{
	const struct bt_cost share = cost_share(&block->cost, before, insns, block->insns);
	struct bt_function_cost *row = row_of(functions, owner);

	if (!row)
		return false;
	row->insns += block->count * insns;
	bt_cost_add(&row->cost, &share);
	return true;
}

static bool holds(const struct bt_function *function, const struct bt_place *place)
{
	return place->link_address - function->entry.link_address < function->size;
}

/* A run can fall from one function into the next, and through any number of inlined ones. */
static bool add_block(struct bt_functions *functions, const struct bt_block *block, bool inlined)
{
	struct bt_place place = block->start;
	struct owner owner = { .function = function_at(&place) };
	const bool is_whole = !inlined && holds(&owner.function, &block->end);
	uint32_t done = 0;

	for (uint32_t i = 0; !is_whole && i < block->insns; i++) {
		const struct owner now = { holds(&owner.function, &place) ? owner.function
									  : function_at(&place),
					   inlined ? innermost_inlined(&place) : NULL,
					   place.address };

		if (i &&
		    (now.inlined != owner.inlined || ((now.function.size || owner.function.size) &&
						      !holds(&owner.function, &place)))) {
			if (!credit(functions, &owner, block, done, i - done))
				return false;
			done = i;
		}
		owner = now;
		place = bt_place_beside(
			place,
			place.link_address +
				insn_or_byte(place.space, place.address, block->is_32bit).size);
	}
	return credit(functions, &owner, block, done, block->insns - done);
}

/*
 * Counts calls if `target` is the entry of a function. `source` is NULL except for a jump, which is
 * a tail call only if it comes from outside the function and its parts.
 */
static bool add_calls(struct bt_functions *functions, const struct bt_place *target,
		      const struct bt_place *source, uint64_t count)
{
	const struct owner owner = { .function = function_at(target) };
	struct bt_function_cost *row;

	if (!count || !owner.function.size || bt_place_compare(&owner.function.entry, target) ||
	    (source && source->binary == target->binary &&
	     in_same_function(source->space, source->address, target->address)))
		return true;
	row = row_of(functions, &owner);
	if (row)
		row->calls += count;
	return row;
}

/*
 * The `ret` of a retpoline stands for a jump or a call. So does that of a return thunk if it leads
 * to a function's entry, since GCC uses the same code with a target that it has pushed.
 */
static enum bt_kind flow_kind(const struct bt_branch *branch)
{
	enum bt_kind kind;

	if (branch->kind != BT_KIND_RET)
		return branch->kind;
	kind = retpoline_ending_at(branch->from.space, branch->from.address).kind;
	return kind == BT_KIND_RET ? BT_KIND_IND_JUMP : kind;
}

static bool add_all(struct bt_functions *functions, const struct bt_counts *counts, bool inlined)
{
	bool ok = true;

	for (size_t i = 0; ok && i < counts->block_count; i++)
		ok = add_block(functions, &counts->blocks[i], inlined);
	for (size_t i = 0; ok && i < counts->branch_count; i++) {
		const struct bt_branch *branch = &counts->branches[i];
		const enum bt_kind kind = flow_kind(branch);

		if (is_call(kind) || is_jump(kind))
			ok = add_calls(functions, &branch->to, is_jump(kind) ? &branch->from : NULL,
				       branch->count);
	}
	for (size_t i = 0; ok && i < counts->spot_count; i++)
		ok = add_calls(functions, &counts->spots[i].place, NULL, counts->spots[i].signals);
	return ok;
}

struct bt_functions *bt_functions_new(const struct bt_profile *profile, bool inlined,
				      struct bt_error *error)
{
	struct bt_functions *functions = calloc(1, sizeof(*functions));

	if (functions && add_all(functions, bt_profile_counts(profile), inlined))
		return functions;
	bt_functions_free(functions);
	bt_fail_no_memory(error);
	return NULL;
}

void bt_functions_free(struct bt_functions *functions)
{
	if (!functions)
		return;
	vec_free(&functions->rows);
	key_table_free(&functions->keys);
	free(functions);
}

const struct bt_function_cost *bt_functions_list(const struct bt_functions *functions,
						 size_t *count)
{
	*count = functions->rows.count;
	return functions->rows.items;
}
