#include "decoder/image/inlines.h"

#include <support/util.h>

#include <dwarf.h>

enum {
	MAX_NESTING = 256
};

struct scope {
	uint64_t start;
	uint64_t end;
	unsigned depth;
	const char *name; /* NULL for a function that is not inlined */
	uint32_t call_line;
};

struct unit_scopes {
	VEC(struct scope) all; /* by start, then by depth */
	bool out_of_memory;
};

static void add_ranges(struct unit_scopes *scopes, Dwarf_Die *die, unsigned depth, const char *name)
{
	Dwarf_Addr base, start, end;
	Dwarf_Attribute attribute;
	Dwarf_Word line = 0;

	if (dwarf_attr(die, DW_AT_call_line, &attribute))
		dwarf_formudata(&attribute, &line);
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start && !vec_push(&scopes->all,
				       (struct scope){ start, end, depth, name, (uint32_t)line }))
			scopes->out_of_memory = true;
}

static void add_children(struct unit_scopes *scopes, Dwarf_Die *parent, unsigned depth)
{
	Dwarf_Die die;

	if (depth == MAX_NESTING || dwarf_child(parent, &die))
		return;
	do {
		const int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
			add_ranges(scopes, &die, depth,
				   tag == DW_TAG_subprogram ? NULL : dwarf_diename(&die));
		add_children(scopes, &die, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static int by_start(const void *left, const void *right)
{
	const struct scope *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->depth, b->depth);
}

static const struct unit_scopes *scopes_of(struct inlines *inlines, Dwarf_Die *unit)
{
	const uint64_t number = map_get(&inlines->by_offset, dwarf_dieoffset(unit), 0);
	struct unit_scopes *scopes;

	if (number)
		return &inlines->units.items[number - 1];
	if (!vec_push(&inlines->units, (struct unit_scopes){ 0 }) ||
	    !map_put(&inlines->by_offset, dwarf_dieoffset(unit), 0, inlines->units.count))
		return NULL;
	scopes = vec_last(&inlines->units);
	add_children(scopes, unit, 0);
	vec_sort(&scopes->all, by_start);
	return scopes;
}

struct inline_query {
	struct inlines *inlines;
	uint64_t address;
	const char *found;
	struct bt_inline_calls *calls; /* may be NULL */
};

static void find_inlined(struct lines *lines, void *context)
{
	struct inline_query *query = context;
	const struct unit_scopes *scopes;
	Dwarf_Die unit;

	if (!lines_unit(lines, query->address, &unit))
		return;
	scopes = scopes_of(query->inlines, &unit);
	if (!scopes || scopes->out_of_memory) {
		lines->out_of_memory = true;
		return;
	}
	/* Scopes nest, so the last to begin that still covers the address is the innermost. */
	for (size_t rank = vec_rank(&scopes->all, start, query->address); rank--;) {
		const struct scope *scope = &scopes->all.items[rank];
		struct bt_inline_calls *calls = query->calls;

		if (query->address >= scope->end)
			continue;
		if (!query->found)
			query->found = scope->name;
		if (!calls || !scope->name)
			return;
		memmove(calls->lines + 1, calls->lines,
			sizeof(calls->lines) - sizeof(*calls->lines));
		calls->lines[0] = scope->call_line;
		calls->count = MIN(calls->count + 1, BT_MAX_INLINE_CALLS);
	}
}

const char *inlines_find(struct inlines *inlines, struct lines *lines, uint64_t address,
			 struct bt_inline_calls *calls)
{
	struct inline_query query = { inlines, address, NULL, calls };

	if (lines->dwarf)
		lines_call_libdw(lines, find_inlined, &query);
	return query.found;
}

void inlines_free(struct inlines *inlines)
{
	vec_each(scopes, &inlines->units)
		vec_free(&scopes->all);
	vec_free(&inlines->units);
	map_free(&inlines->by_offset);
}
