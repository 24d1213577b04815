#include "decoder/image/dwarf/inlines.h"

#include "decoder/image/dwarf/dwz.h"

#include <support/part_names.h>
#include <support/util.h>

#include <dwarf.h>

enum {
	MAX_NESTING = 256
};

#define NO_INDEX UINT32_MAX

/* A function, or an inlined call, that has code. */
struct scope {
	Dwarf_Off die;
	uint64_t start;
	uint32_t caller;                     /* NO_INDEX for a function that is not inlined */
	const struct bt_source_frame *frame; /* made on first use, like `plain_name` */
	const char *plain_name;
};

struct scope_range {
	uint64_t start;
	uint64_t end;
	uint32_t scope;
	uint32_t outer; /* the latest earlier range that ends after this one, or NO_INDEX */
};

struct unit_scopes {
	VEC(struct scope) scopes;       /* each after its caller */
	VEC(struct scope_range) ranges; /* by start, then from the outside in */
	Dwarf_Die die;                  /* in the binary; for split DWARF, the skeleton */
	Dwarf_CU *split;                /* the split unit, which has the scopes; else NULL */
};

struct unit_reader {
	struct dwarf_store *store;
	struct unit_scopes *unit;
	struct split_unit split;
	struct scope scope; /* whose ranges are being read */
	uint32_t index;     /* that the scope gets if it has code */
};

static void add_range(void *context, uint64_t start, uint64_t end)
{
	struct unit_reader *reader = context;
	struct unit_scopes *unit = reader->unit;

	if (!start || start >= end)
		return;
	reader->scope.start = start;
	if ((reader->index == unit->scopes.count && !vec_push(&unit->scopes, reader->scope)) ||
	    !vec_push(&unit->ranges, (struct scope_range){ start, end, reader->index, NO_INDEX }))
		reader->store->out_of_memory = true;
}

/* Returns false if the entry's ranges are damaged. */
static bool add_ranges(struct unit_reader *reader, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t at = 0;

	if (reader->unit->split)
		return split_unit_ranges(&reader->split, die, add_range, reader);
	while ((at = dwarf_ranges(die, at, &base, &start, &end)) > 0)
		add_range(reader, start, end);
	return !at;
}

/* Returns the index of the new scope, or NO_INDEX if the entry has no code. */
static uint32_t add_scope(struct unit_reader *reader, Dwarf_Die *die, uint32_t caller)
{
	reader->scope = (struct scope){ .die = dwarf_dieoffset(die), .caller = caller };
	reader->index = (uint32_t)reader->unit->scopes.count;
	if (!add_ranges(reader, die))
		dwarf_store_libdw_failed(reader->store);
	return reader->index < reader->unit->scopes.count ? reader->index : NO_INDEX;
}

static void add_children(struct unit_reader *reader, Dwarf_Die *parent, uint32_t caller,
			 unsigned depth)
{
	Dwarf_Die die;
	int status;

	if (depth == MAX_NESTING)
		return;
	for (status = dwarf_child(parent, &die); !status; status = dwarf_siblingof(&die, &die)) {
		const int tag = dwarf_tag(&die);
		uint32_t own = NO_INDEX;

		if (tag == DW_TAG_subprogram)
			own = add_scope(reader, &die, NO_INDEX);
		else if (tag == DW_TAG_inlined_subroutine && caller != NO_INDEX)
			own = add_scope(reader, &die, caller);
		add_children(reader, &die,
			     own != NO_INDEX || tag == DW_TAG_subprogram ? own : caller, depth + 1);
	}
	if (status < 0)
		dwarf_store_libdw_failed(reader->store);
}

static int by_start(const void *left, const void *right)
{
	const struct scope_range *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->scope, b->scope);
}

/* Returns the latest range, from `index` back, that ends after an address, or NO_INDEX. */
static uint32_t range_past(const struct unit_scopes *unit, uint32_t index, uint64_t address)
{
	while (index != NO_INDEX && unit->ranges.items[index].end <= address)
		index = unit->ranges.items[index].outer;
	return index;
}

static struct unit_scopes *scopes_of(struct inlines *inlines, struct lines *lines, Dwarf_Die *die)
{
	const uint64_t number = map_get(&inlines->by_offset, dwarf_dieoffset(die), 0);
	struct unit_reader reader = { .store = &lines->store };
	struct unit_scopes *unit;

	if (number)
		return &inlines->units.items[number - 1];
	if (!vec_push(&inlines->units, (struct unit_scopes){ .die = *die }) ||
	    !map_put(&inlines->by_offset, dwarf_dieoffset(die), 0, inlines->units.count))
		return NULL;
	unit = reader.unit = vec_last(&inlines->units);
	if (split_unit_open(&reader.split, &lines->store, &inlines->package, &lines->sections, die))
		unit->split = reader.split.die.cu;
	add_children(&reader, unit->split ? &reader.split.die : die, NO_INDEX, 0);
	vec_sort(&unit->ranges, by_start);
	for (uint32_t i = 1; i < unit->ranges.count; i++)
		unit->ranges.items[i].outer = range_past(unit, i - 1, unit->ranges.items[i].end);
	return unit;
}

/*
 * The file's number is one of the unit that holds the attribute, which may not be the entry's. A
 * split unit uses its skeleton's files.
 */
static struct bt_line line_of(struct lines *lines, const struct unit_scopes *unit, Dwarf_Die *die,
			      unsigned file_name, unsigned line_name)
{
	Dwarf_Attribute file, other;
	Dwarf_Die owner = unit->die;
	Dwarf_Word index, number;
	struct line_table table;

	if (dwarf_formudata(dwz_inherited_attribute(die, line_name, &other), &number))
		return (struct bt_line){ 0 };
	if (!number || dwarf_formudata(dwz_inherited_attribute(die, file_name, &file), &index) ||
	    (file.cu != unit->split &&
	     (unit->split || !dwarf_cu_die(file.cu, &owner, NULL, NULL, NULL, NULL, NULL, NULL))))
		return (struct bt_line){ .number = (uint32_t)number };
	table = lines_table(lines, &owner);
	if (index >= table.file_count)
		return (struct bt_line){ .number = (uint32_t)number };
	return (struct bt_line){ dwarf_filesrc(table.files, index, NULL, NULL), (uint32_t)number,
				 dwarf_formstring(dwarf_attr(&owner, DW_AT_comp_dir, &other)) };
}

static const char *demangled(struct inlines *inlines, const char *linkage_name)
{
	const char *name = (const char *)map_get(&inlines->names, (uintptr_t)linkage_name, 0);

	if (!name) {
		name = symbol_name(&inlines->demangled,
				   &(struct symbol){ .raw_name = linkage_name });
		/* The map only saves time and memory, so a failure to store is harmless. */
		map_put(&inlines->names, (uintptr_t)linkage_name, 0, (uintptr_t)name);
	}
	return name;
}

/*
 * A function that is defined in a unit's main file has no copies in other units, except with
 * link-time optimisation. GCC gives every copy an abstract origin if there are several, and in such
 * a build always; other compilers do that only within a unit.
 */
static bool is_only_copy(const struct unit_scopes *unit, Dwarf_Die *die, const char *declared_in)
{
	Dwarf_Die unit_die = unit->die;
	Dwarf_Attribute attribute;
	const char *producer = dwarf_formstring(dwarf_attr(&unit_die, DW_AT_producer, &attribute));
	const char *main_file = dwarf_formstring(dwarf_attr(&unit_die, DW_AT_name, &attribute));

	return producer && main_file && declared_in && starts_with(producer, "GNU C") &&
	       !dwarf_hasattr(die, DW_AT_abstract_origin) &&
	       !strcmp(base_name(main_file), base_name(declared_in));
}

/* Returns false on allocation failure. */
static bool describe(struct inlines *inlines, struct lines *lines, const struct unit_scopes *unit,
		     struct scope *scope)
{
	Dwarf_Die die = unit->die, unit_die = unit->die;
	struct bt_source_frame *frame = arena_alloc(&inlines->frames, sizeof(*frame));
	const char *linkage_name = NULL;
	Dwarf_Attribute attribute;
	Dwarf_Addr entry;

	if (!frame)
		return false;
	*frame = (struct bt_source_frame){ .copy = scope->die,
					   .start = scope->start,
					   .entry = scope->start };
	/* The offsets in a split unit begin at 0 again. */
	if (unit->split)
		frame->copy ^= UINT64_C(1) << 63 | dwarf_dieoffset(&die) << 32;
	if (dwarf_offdie(unit->split ? dwarf_cu_getdwarf(unit->split) : lines->dwarf, scope->die,
			 &die)) {
		scope->plain_name =
			dwarf_formstring(dwz_inherited_attribute(&die, DW_AT_name, &attribute));
		linkage_name = dwarf_formstring(
			dwz_inherited_attribute(&die, DW_AT_linkage_name, &attribute));
		frame->declared = line_of(lines, unit, &die, DW_AT_decl_file, DW_AT_decl_line);
		frame->call = line_of(lines, unit, &die, DW_AT_call_file, DW_AT_call_line);
		frame->is_only_copy =
			scope->caller == NO_INDEX && is_only_copy(unit, &die, frame->declared.file);
		/* libdw cannot read the addresses of a split unit. */
		if (!unit->split && dwarf_hasattr(&die, DW_AT_entry_pc) &&
		    !dwarf_entrypc(&die, &entry) && entry)
			frame->entry = entry;
	}
	/* In C, a linkage name is an alias for the assembler, such as glibc's __GI_malloc. */
	if (linkage_name && !starts_with(linkage_name, "_Z") && !starts_with(linkage_name, "_R"))
		linkage_name = NULL;
	frame->name = linkage_name        ? demangled(inlines, linkage_name)
		      : scope->plain_name ? scope->plain_name
					  : "[unknown]";
	if (scope->plain_name && linkage_name && starts_with(linkage_name, "_Z") &&
	    dwarf_srclang(&unit_die) == DW_LANG_Rust)
		frame->type_arguments = strchr(scope->plain_name, '<');
	/* Units spell the path of one header differently, so only its base name is used. */
	frame->function = hash_pair(
		hash_text(linkage_name ? linkage_name : frame->name),
		hash_pair(frame->declared.file ? hash_text(base_name(frame->declared.file)) : 0,
			  frame->declared.number));
	scope->frame = frame;
	return !inlines->demangled.out_of_memory;
}

struct inline_query {
	struct inlines *inlines;
	struct lines *lines;
	const struct symbols *symbols;
	uint64_t address;
	struct bt_source_frames *frames;
	const char *innermost;
};

static bool is_in_part(const struct symbols *symbols, uint64_t address)
{
	const struct symbol *symbol = symbols_find(symbols, address);

	return symbol && is_part_name(symbol->raw_name);
}

/* clang lists a function's own range after those of its parts, and only the symbols tell which it
 * is. */
static void start_outside_parts(const struct symbols *symbols, const struct unit_scopes *unit,
				uint32_t index)
{
	struct scope *scope = &unit->scopes.items[index];

	if (scope->caller != NO_INDEX || !is_in_part(symbols, scope->start))
		return;
	vec_each(range, &unit->ranges)
		if (range->scope == index && !is_in_part(symbols, range->start))
			scope->start = range->start;
}

/* Returns false on allocation failure. */
static bool list_frames(struct inline_query *query, const struct unit_scopes *unit,
			uint32_t innermost)
{
	struct scope *scopes = unit->scopes.items;
	size_t depth = 0, count;

	for (uint32_t i = innermost; i != NO_INDEX; i = scopes[i].caller, depth++) {
		if (scopes[i].frame)
			continue;
		start_outside_parts(query->symbols, unit, i);
		if (!describe(query->inlines, query->lines, unit, &scopes[i]))
			return false;
	}
	count = MIN(depth, BT_MAX_SOURCE_FRAMES);
	for (uint32_t i = innermost; i != NO_INDEX; i = scopes[i].caller)
		if (--depth < count)
			query->frames->frames[depth] = scopes[i].frame;
	query->frames->count = count;
	query->innermost = count > 1 ? scopes[innermost].plain_name : NULL;
	return true;
}

static void find_frames(void *context)
{
	struct inline_query *query = context;
	struct lines *lines = query->lines;
	const struct unit_scopes *unit;
	uint32_t range;
	Dwarf_Die die;

	if (!lines_unit(lines, query->address, &die))
		return;
	unit = scopes_of(query->inlines, lines, &die);
	if (!unit || lines->store.out_of_memory) {
		lines->store.out_of_memory = true;
		return;
	}
	/* Scopes nest, so the last to begin that still covers the address is the innermost. */
	range = range_past(unit, (uint32_t)vec_rank(&unit->ranges, start, query->address) - 1,
			   query->address);
	if (range != NO_INDEX && !list_frames(query, unit, unit->ranges.items[range].scope))
		lines->store.out_of_memory = true;
}

const char *inlines_find(struct inlines *inlines, struct lines *lines,
			 const struct symbols *symbols, uint64_t address,
			 struct bt_source_frames *frames)
{
	struct inline_query query = { inlines, lines, symbols, address, frames, NULL };

	frames->count = 0;
	if (lines->dwarf)
		dwarf_store_call(&lines->store, find_frames, &query);
	return query.innermost;
}

void inlines_free(struct inlines *inlines)
{
	vec_each(unit, &inlines->units) {
		vec_free(&unit->scopes);
		vec_free(&unit->ranges);
	}
	vec_free(&inlines->units);
	map_free(&inlines->by_offset);
	arena_free(&inlines->frames);
	symbols_free(&inlines->demangled);
	map_free(&inlines->names);
}
