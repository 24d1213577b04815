#include "decoder/callstack/copy_code.h"

#include "decoder/image/branch_class.h"
#include "decoder/image/insn.h"

#include <btplug/settle.h>
#include <support/prorate.h>

bool function_has_address(const struct bt_function *function, const struct bt_space *space,
			  uint64_t address)
{
	struct bt_function found;

	return bt_function_at(space, address, &found) &&
	       found.entry.binary == function->entry.binary &&
	       (found.entry.link_address == function->entry.link_address ||
		names_are_parts_of_one(found.name, function->name));
}

static void index_inlined(struct copy_code *code)
{
	for (const struct bt_copy *copy = code->copies; copy < code->copies + code->count; copy++)
		code->failed |=
			copy->inlined && !map_put(&code->inlined, copy->inlined->copy, 0, true);
}

static enum copy_role find_role(struct copy_code *code, const struct bt_space *space,
				uint64_t address)
{
	struct bt_source_frames frames;

	if (!code->roles.count)
		index_inlined(code);
	if (bt_place_at(space, address).binary != code->copies->container.entry.binary)
		return IN_NO_COPY;
	for (const struct bt_copy *copy = code->copies; copy < code->copies + code->count; copy++)
		if (!copy->inlined && function_has_address(&copy->container, space, address))
			return IN_SYMBOL_COPY;
	bt_space_source_frames(space, address, &frames);
	for (size_t i = 1; i < frames.count; i++)
		if (map_get(&code->inlined, frames.frames[i]->copy, 0))
			return IN_INLINED_COPY;
	return IN_NO_COPY;
}

enum copy_role copy_code_role(struct copy_code *code, const struct bt_space *space,
			      uint64_t address)
{
	uint64_t known = map_get(&code->roles, (uintptr_t)space, address);

	if (!known) {
		known = (uint64_t)find_role(code, space, address) + 1;
		code->failed |= !map_put(&code->roles, (uintptr_t)space, address, known);
	}
	return (enum copy_role)(known - 1);
}

static struct run_parts find_parts(struct copy_code *code, const struct bt_space *space,
				   const struct bt_item *run)
{
	const size_t first = code->parts.count;
	uint64_t address = run->start;
	bool was_in_copy = false;

	for (uint32_t i = 0; i < run->insns; i++) {
		const bool is_in_copy = copy_code_role(code, space, address) != IN_NO_COPY;

		if (is_in_copy && !was_in_copy &&
		    !vec_push(&code->parts, (struct run_part){ address, .before = i })) {
			code->failed = true;
			break;
		}
		address = next_address(space, run, address);
		if (is_in_copy) {
			vec_last(&code->parts)->end = address;
			vec_last(&code->parts)->insns++;
		}
		was_in_copy = is_in_copy;
	}
	return (struct run_parts){ first, code->parts.count - first };
}

struct run_parts copy_code_parts(struct copy_code *code, const struct bt_space *space,
				 const struct bt_item *run)
{
	const struct key key = { { (uintptr_t)space, run->start, run->insns } };
	const struct run_parts *parts =
		keyed_item(&code->run_keys, &code->runs, key, find_parts(code, space, run));

	code->failed |= !parts;
	return parts ? *parts : (struct run_parts){ 0 };
}

struct bt_item run_part_item(const struct bt_item *run, const struct run_part *part)
{
	const uint16_t of_the_branch = BT_HAS_TO | BT_PREDICTED | BT_MISPREDICTED | BT_ABORTED |
				       BT_UNCOUNTED_LOOP | BT_FATAL_SIGNAL;
	struct bt_item item = *run;

	if (part->insns == run->insns)
		return item;
	item.start = part->start;
	item.insns = part->insns;
	item.cycles = share_of(run->cycles, part->before, part->insns, run->insns);
	item.cycle_insns =
		(uint32_t)share_of(run->cycle_insns, part->before, part->insns, run->insns);
	item.duration = (uint32_t)share_of(run->duration, part->before, part->insns, run->insns);
	item.flags |= bt_item_has(run, BT_HAS_CYCLES) ? BT_CYCLES_ESTIMATED : 0;
	if (part->before + part->insns == run->insns)
		return item;
	item.from = part->end;
	item.to = 0;
	item.size = 0;
	item.kind = BT_KIND_END;
	item.speculation = BT_SPEC_UNKNOWN;
	item.flags &= (uint16_t)~of_the_branch;
	return item;
}

void copy_code_free(struct copy_code *code)
{
	map_free(&code->inlined);
	map_free(&code->roles);
	key_table_free(&code->run_keys);
	vec_free(&code->runs);
	vec_free(&code->parts);
}
