#include "decoder/profile/cfg_code.h"

#include "decoder/image/branch_class.h"
#include "decoder/image/insn.h"
#include "decoder/image/ocaml_exceptions.h"
#include "decoder/image/retpoline.h"
#include "decoder/profile/profile.h"

#include <support/util.h>

enum {
	MAX_FUNCTION_SIZE = 16 << 20 /* a symbol can claim any size */
};

/* Link-time addresses, since the instructions are sorted only once all parts are known. */
struct jump {
	uint64_t from;
	uint64_t to;
	bool is_indirect;
};

struct code_reader {
	struct cfg *graph;
	const struct bt_counts *counts;
	struct insn_cache *insn_cache; /* or NULL */
	VEC(struct jump) jumps;
	struct map parts;       /* those that have been read, by their start */
	VEC(uint64_t) handlers; /* of each OCaml `try` around the instruction, outermost first */
};

static struct bt_place place_of(const struct cfg *graph, uint64_t address)
{
	return bt_place_beside(graph->function.entry, address);
}

static uint64_t link_address_of(const struct cfg *graph, uint64_t address)
{
	return address - graph->function.entry.address + graph->function.entry.link_address;
}

static bool add_part(const struct code_reader *reader, const struct bt_function *part)
{
	struct cfg *graph = reader->graph;
	const struct bt_place entry = part->entry;
	const uint64_t size = MIN(part->size, MAX_FUNCTION_SIZE);
	const struct reader code = space_code(entry.space, entry.address);

	for (uint64_t offset = 0; offset < size;) {
		struct bt_insn insn;

		if (!reader->insn_cache || code.left < offset + MAX_INSN_SIZE ||
		    !x86_decode_cached(reader->insn_cache,
				       reader_of(code.at + offset, code.left - offset),
				       entry.address + offset, part->is_32bit, &insn))
			insn = insn_or_byte(entry.space, entry.address + offset, part->is_32bit);
		if (!vec_push(
			    &graph->insns,
			    (struct cfg_insn){
				    .address = entry.link_address + offset,
				    .target = insn.target ? link_address_of(graph, insn.target) : 0,
				    .size = insn.size,
				    .kind = (uint8_t)insn.kind,
				    .written_kind = (uint8_t)insn.kind,
				    .starts_part = !offset,
				    .never_falls_through = offset + insn.size >= size,
			    }))
			return false;
		offset += insn.size;
	}
	return true;
}

static bool is_in_hot_part(const struct cfg *graph, uint64_t address)
{
	return address - graph->function.entry.link_address < graph->function.size;
}

/*
 * Notes a jump, unless it leaves the function. Parts are found by the jumps to them, because two
 * static functions can have parts with the same name. The instructions may move.
 */
static bool add_jump(struct code_reader *reader, struct jump jump)
{
	struct cfg *graph = reader->graph;
	const struct bt_place target = place_of(graph, jump.to);
	struct bt_function part;

	if (is_in_hot_part(graph, jump.to))
		return vec_push(&reader->jumps, jump);
	if (!bt_function_at(target.space, target.address, &part) ||
	    part.entry.binary != target.binary ||
	    !names_are_parts_of_one(graph->function.name, part.name))
		return true;
	return vec_push(&reader->jumps, jump) &&
	       (map_get(&reader->parts, part.entry.link_address, 0) ||
		(map_put(&reader->parts, part.entry.link_address, 0, 1) &&
		 add_part(reader, &part)));
}

static bool add_direct_jump(struct code_reader *reader, uint64_t from, uint64_t to)
{
	return !to || add_jump(reader, (struct jump){ from, .to = to });
}

/* Adds the targets that the profile has for the branch at `source`, which may be in a thunk. */
static bool add_indirect_jumps(struct code_reader *reader, uint64_t from, uint64_t source)
{
	const struct bt_counts *counts = reader->counts;
	const struct bt_place entry = reader->graph->function.entry;
	const struct bt_place place = place_of(reader->graph, source);

	for (size_t i = first_branch_from(counts, place);
	     i < counts->branch_count && !bt_place_compare(&counts->branches[i].from, &place);
	     i++) {
		const struct bt_branch *branch = &counts->branches[i];
		const uint64_t to = branch->to.link_address;

		/* A thunk also serves those who call this function. */
		if (!branch->count || branch->to.binary != place.binary ||
		    (source != from && to == entry.link_address))
			continue;
		if (!add_jump(reader, (struct jump){ from, to, true }))
			return false;
	}
	return true;
}

static uint64_t ocaml_handler(const struct code_reader *reader)
{
	return reader->handlers.count ? *vec_last(&reader->handlers) : 0;
}

static bool track_ocaml_try(struct code_reader *reader, const struct cfg_insn *insn)
{
	struct bt_place place;
	uint64_t handler;

	while (reader->handlers.count &&
	       (insn->starts_part || ocaml_handler(reader) <= insn->address))
		reader->handlers.count--;
	if (insn->size != OCAML_TRY_INSN_SIZE)
		return true;
	place = place_of(reader->graph, insn->address);
	handler = ocaml_handler_of(place.space, place.address);
	return !handler || vec_push(&reader->handlers, link_address_of(reader->graph, handler));
}

/* Adds the way from a call to the handler of an exception that comes through it. */
static bool add_handler(struct code_reader *reader, uint64_t call, uint64_t return_address)
{
	const struct bt_place after = place_of(reader->graph, return_address);
	const uint64_t pad = space_landing_pad(after.space, after.address);

	return add_direct_jump(reader, call,
			       pad ? link_address_of(reader->graph, pad) : ocaml_handler(reader));
}

static bool follow_call(struct code_reader *reader, struct cfg_insn *insn)
{
	const struct bt_place place = place_of(reader->graph, insn->address);

	if (insn->kind != BT_KIND_CALL ||
	    !retpoline_has_call(place.space, place.address,
				place_of(reader->graph, insn->target).address))
		return add_handler(reader, insn->address, insn->address + insn->size);
	insn->kind = BT_KIND_JUMP;
	return add_direct_jump(reader, insn->address, insn->target);
}

/* Makes a call of the last branch inside an outer call. It returns to after the outer call. */
static bool follow_outer_call(struct code_reader *reader, struct cfg_insn *insn,
			      uint64_t outer_call)
{
	const uint64_t from = insn->address;
	const uint64_t after = link_address_of(reader->graph, outer_call) + RETPOLINE_CALL_SIZE;

	insn->kind = BT_KIND_IND_CALL;
	insn->never_falls_through = true;
	return add_direct_jump(reader, from, after) && add_handler(reader, from, after);
}

static bool follow_return(struct code_reader *reader, struct cfg_insn *insn)
{
	const struct bt_place place = place_of(reader->graph, insn->address);
	const struct retpoline retpoline = retpoline_ending_at(place.space, place.address);

	if (retpoline.kind == BT_KIND_IND_CALL)
		return follow_outer_call(reader, insn, retpoline.outer_call);
	if (retpoline.kind != BT_KIND_IND_JUMP)
		return true;
	insn->kind = BT_KIND_IND_JUMP;
	return add_indirect_jumps(reader, insn->address, insn->address);
}

static bool follow_jump(struct code_reader *reader, struct cfg_insn *insn)
{
	const struct bt_place target = place_of(reader->graph, insn->target);
	const struct retpoline thunk =
		is_in_hot_part(reader->graph, insn->target)
			? (struct retpoline){ 0 }
			: retpoline_starting_at(target.space, target.address);
	uint64_t outer_call;

	/* A part can begin with an inline retpoline. */
	if (!thunk.kind ||
	    in_same_function(target.space, reader->graph->function.entry.address, target.address))
		return add_direct_jump(reader, insn->address, insn->target);
	outer_call =
		retpoline_call_around(target.space, place_of(reader->graph, insn->address).address);
	if (outer_call)
		return follow_outer_call(reader, insn, outer_call);
	insn->kind = (uint8_t)thunk.kind;
	return thunk.kind == BT_KIND_RET ||
	       add_indirect_jumps(reader, insn->address, link_address_of(reader->graph, thunk.ret));
}

/* In OCaml, a failed check in a `try` branches to a call that lies beyond the handler. */
static bool follow_condition(struct code_reader *reader, const struct cfg_insn *insn)
{
	const uint64_t handler = ocaml_handler(reader), target = insn->target;

	return add_direct_jump(reader, insn->address, target) &&
	       (!handler || target <= handler || add_direct_jump(reader, target, handler));
}

static bool follow_indirect_jump(struct code_reader *reader, struct cfg_insn *insn)
{
	const struct bt_place place = place_of(reader->graph, insn->address);

	if (!ocaml_raises_at(place.space, place.address))
		return add_indirect_jumps(reader, insn->address, insn->address);
	insn->kind = BT_KIND_JUMP;
	return add_direct_jump(reader, insn->address, ocaml_handler(reader));
}

/* Reading a part moves the instructions, so nothing uses `insn` once it has added a jump. */
static bool follow(struct code_reader *reader, struct cfg_insn *insn)
{
	switch (insn->kind) {
	case BT_KIND_CALL:
	case BT_KIND_IND_CALL:
		return follow_call(reader, insn);
	case BT_KIND_RET:
		return follow_return(reader, insn);
	case BT_KIND_JUMP:
		return follow_jump(reader, insn);
	case BT_KIND_COND:
		return follow_condition(reader, insn);
	case BT_KIND_IND_JUMP:
		return follow_indirect_jump(reader, insn);
	default:
		return true;
	}
}

static int by_address(const void *a, const void *b)
{
	return COMPARE(((const struct cfg_insn *)a)->address,
		       ((const struct cfg_insn *)b)->address);
}

static bool add_edge(struct cfg *graph, const struct jump *jump)
{
	const uint32_t from = cfg_insn_at(graph, jump->from), to = cfg_insn_at(graph, jump->to);

	if (from == NONE || to == NONE)
		return true;
	graph->insns.items[to].is_target = true;
	graph->insns.items[to].is_indirect_target |= jump->is_indirect;
	return vec_push(&graph->edges, (struct bt_edge){ .from = from, .to = to });
}

bool cfg_read_code(struct cfg *graph, const struct bt_counts *counts, struct insn_cache *insn_cache)
{
	struct code_reader reader = { graph, counts, .insn_cache = insn_cache };
	bool ok = add_part(&reader, &graph->function);

	graph->hot_count = graph->insns.count;
	for (size_t i = 0; ok && i < graph->insns.count; i++)
		ok = track_ocaml_try(&reader, &graph->insns.items[i]) &&
		     follow(&reader, &graph->insns.items[i]);
	if (graph->insns.count > graph->hot_count)
		qsort(graph->insns.items + graph->hot_count, graph->insns.count - graph->hot_count,
		      sizeof(struct cfg_insn), by_address);
	vec_each(jump, &reader.jumps)
		ok = ok && add_edge(graph, jump);
	vec_free(&reader.jumps);
	vec_free(&reader.handlers);
	map_free(&reader.parts);
	return ok;
}
