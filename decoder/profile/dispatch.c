/*
 * A handler can have a switch of its own, which must not count as a dispatch. So the indirect jumps
 * are put into groups that use one table, as far as their code and their targets show that.
 */
#include "decoder/profile/dispatch.h"

#include "decoder/image/insn.h"

#include <support/util.h>

enum {
	OPCODE_ADD_TO = 0x01,
	OPCODE_ADD_FROM = 0x03,
	OPCODE_STORE = 0x89,
	OPCODE_LOAD = 0x8b,
	OPCODE_LEA = 0x8d,
	NO_REGISTER = 16,
};

/* An instruction with a one-byte opcode and a ModRM byte. Registers have their x86 numbers. */
struct operands {
	uint8_t opcode;
	uint8_t reg;
	uint8_t base; /* the other register, or the base of a memory operand */
	bool in_memory;
	bool is_indexed;
	uint64_t address; /* of a memory operand that has no base; else 0 */
};

/* Where a jump takes its target from, as far as its basic block shows that. */
struct table {
	uint64_t address; /* 0 if unknown */
	bool has_offsets; /* as for a switch in position-independent code; else it has pointers */
	uint8_t base;     /* with offsets: the register that holds the table's address */
};

/* What jumps can have in common. */
enum trait {
	SAME_TABLE, /* all tables of pointers whose address is unknown count as one */
	SAME_BASE,
	SAME_TARGET_BY_POINTER,
	SAME_TARGET_BY_OFFSET,
};

struct indirect_jump {
	uint32_t node;
	uint32_t group; /* a jump of the same group; the group's first jump names itself */
	struct table table;
	/* These sums are kept in the group's first jump. */
	uint32_t jumps;
	uint32_t edges;
	bool loops;
};

typedef VEC(struct indirect_jump) indirect_jumps;

static struct operands operands_of(const struct cfg *graph, const struct cfg_insn *insn)
{
	const struct bt_place place = bt_place_beside(graph->function.entry, insn->address);
	uint8_t bytes[MAX_INSN_SIZE] = { 0 }, rex = 0;
	const uint8_t *code = bytes;
	struct operands found;
	unsigned base;
	int32_t offset;

	insn_fetch(place.space, place.address, bytes, insn->size);
	code += *code == 0x3e; /* notrack */
	if (!graph->function.is_32bit && *code >> 4 == 4)
		rex = *code++;
	found = (struct operands){ code[0], (uint8_t)((code[1] >> 3 & 7) | (rex & 4) << 1),
				   .in_memory = code[1] < 0xc0 };
	found.is_indexed = found.in_memory && (code[1] & 7) == 4;
	base = code[1 + found.is_indexed] & 7;
	found.base = (uint8_t)(base | (rex & 1U) << 3);
	if (code[1] >> 6 || base != 5)
		return found;
	memcpy(&offset, code + 2 + found.is_indexed, sizeof(offset));
	found.base = NO_REGISTER;
	found.address = (uint64_t)offset + (found.is_indexed ? 0 : insn->address + insn->size);
	return found;
}

/* Moves `insn` back to the move, lea or add in its node that sets a register, if there is one. */
static struct operands find_source(const struct cfg *graph, const struct cfg_insn **insn,
				   uint8_t reg)
{
	const struct cfg_insn *first = &graph->insns.items[graph->nodes.items[(*insn)->node].first];

	while (*insn > first && !is_call((--*insn)->kind)) {
		const struct operands own = operands_of(graph, *insn);
		const bool sets_base = own.opcode == OPCODE_ADD_TO || own.opcode == OPCODE_STORE;
		const bool sets_reg = own.opcode == OPCODE_ADD_FROM || own.opcode == OPCODE_LOAD ||
				      own.opcode == OPCODE_LEA;

		if (sets_base ? !own.in_memory && own.base == reg : sets_reg && own.reg == reg)
			return own;
	}
	return (struct operands){ 0 };
}

/* Returns the address that a node puts into a register before an instruction, or 0. */
static uint64_t address_in(const struct cfg *graph, const struct cfg_insn *insn, uint8_t reg)
{
	const struct operands source = find_source(graph, &insn, reg);

	return source.opcode == OPCODE_LEA ? source.address : 0;
}

static struct table table_of(const struct cfg *graph, uint32_t node)
{
	const struct cfg_insn *insn = cfg_last_insn(graph, node);
	struct operands load;

	/* Compilers make no jump table for a switch when they use retpolines. */
	if (insn->written_kind != BT_KIND_IND_JUMP)
		return (struct table){ 0 };
	load = operands_of(graph, insn);
	if (!load.in_memory)
		load = find_source(graph, &insn, load.base);
	if (load.opcode == OPCODE_ADD_TO || load.opcode == OPCODE_ADD_FROM) {
		const uint8_t base = load.opcode == OPCODE_ADD_TO ? load.reg : load.base;

		return (struct table){ address_in(graph, insn, base), true, base };
	}
	if (!load.is_indexed)
		return (struct table){ 0 };
	return (struct table){ .address = load.base == NO_REGISTER
						  ? load.address
						  : address_in(graph, insn, load.base) };
}

static struct indirect_jump *group_of(const indirect_jumps *jumps, struct indirect_jump *jump)
{
	struct indirect_jump *first = jump;

	while (first != &jumps->items[first->group])
		first = &jumps->items[first->group];
	jump->group = first->group;
	return first;
}

/* Puts a jump into one group with the first jump that had a trait. */
static bool join_by(const indirect_jumps *jumps, struct map *firsts, struct indirect_jump *jump,
		    enum trait trait, uint64_t value)
{
	const uint64_t number = map_get(firsts, trait, value);
	struct indirect_jump *own, *other;

	if (!number)
		return map_put(firsts, trait, value, (uint64_t)(jump - jumps->items) + 1);
	own = group_of(jumps, jump);
	other = group_of(jumps, &jumps->items[number - 1]);
	own->group = other->group = MIN(own->group, other->group);
	return true;
}

static bool join_by_targets(const struct cfg *graph, const indirect_jumps *jumps,
			    struct map *firsts, struct indirect_jump *jump)
{
	const struct cfg_node *node = &graph->nodes.items[jump->node];
	const enum trait trait =
		jump->table.has_offsets ? SAME_TARGET_BY_OFFSET : SAME_TARGET_BY_POINTER;

	for (uint32_t i = node->first_edge; i < node->first_edge + node->edge_count; i++) {
		const uint32_t to = graph->edges.items[i].to;

		if (graph->insns.items[graph->nodes.items[to].first].is_indirect_target &&
		    !join_by(jumps, firsts, jump, trait, to))
			return false;
	}
	return true;
}

static bool make_groups(const struct cfg *graph, const indirect_jumps *jumps)
{
	struct map firsts = { 0 };
	uint32_t kept_bases = 0; /* the registers that hold a table from one block to another */
	bool ok = true;

	vec_each(jump, jumps) {
		jump->table = table_of(graph, jump->node);
		if (jump->table.has_offsets && !jump->table.address)
			kept_bases |= 1U << jump->table.base;
	}
	vec_each(jump, jumps) {
		const struct table table = jump->table;

		if (table.address || !table.has_offsets)
			ok = ok && join_by(jumps, &firsts, jump, SAME_TABLE, table.address);
		if (table.has_offsets && kept_bases >> table.base & 1)
			ok = ok && join_by(jumps, &firsts, jump, SAME_BASE, table.base);
		ok = ok && join_by_targets(graph, jumps, &firsts, jump);
	}
	map_free(&firsts);
	return ok;
}

/*
 * Returns the group with the most edges, among those of several jumps that close a cycle. A single
 * jump, as of a switch in a loop, is in a natural loop already.
 */
static const struct indirect_jump *choose_group(const struct cfg *graph,
						const indirect_jumps *jumps)
{
	const struct indirect_jump *best = NULL;

	vec_each(jump, jumps) {
		const struct cfg_node *node = &graph->nodes.items[jump->node];
		struct indirect_jump *group = group_of(jumps, jump);

		group->jumps++;
		group->edges += node->edge_count;
		for (uint32_t i = node->first_edge; i < node->first_edge + node->edge_count; i++)
			group->loops |= graph->edges.items[i].is_back;
	}
	vec_each(group, jumps)
		if (group->jumps > 1 && group->loops && (!best || group->edges > best->edges))
			best = group;
	return best;
}

bool dispatch_mark(struct cfg *graph, bool *is_found)
{
	const struct indirect_jump *chosen = NULL;
	indirect_jumps jumps = { 0 };
	bool ok = true;

	for (uint32_t i = 0; ok && i < graph->nodes.count; i++)
		if (cfg_last_insn(graph, i)->kind == BT_KIND_IND_JUMP &&
		    graph->nodes.items[i].edge_count)
			ok = vec_push(&jumps,
				      (struct indirect_jump){ i, .group = (uint32_t)jumps.count });
	if (ok && jumps.count > 1 && (ok = make_groups(graph, &jumps)))
		chosen = choose_group(graph, &jumps);
	*is_found = chosen;
	/* A compiler keeps the table's address in a register for some jumps, and not for others. */
	for (size_t i = 0; chosen && i < jumps.count; i++)
		graph->nodes.items[jumps.items[i].node].dispatches =
			group_of(&jumps, &jumps.items[i]) == chosen ||
			(!jumps.items[i].table.address && !jumps.items[i].table.has_offsets &&
			 !chosen->table.has_offsets);
	vec_free(&jumps);
	return ok;
}
