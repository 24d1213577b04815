#include "decoder/image/dwarf/lines.h"

#include "decoder/image/dwarf/dwz.h"

#include <support/util.h>

#include <dwarf.h>

static int by_start(const void *left, const void *right)
{
	const struct unit_range *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->unit, a->unit);
}

static void index_unit(struct lines *lines, Dwarf_Die *unit)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t at = 0;

	/* The linker leaves the code that it discarded at address 0. */
	while ((at = dwarf_ranges(unit, at, &base, &start, &end)) > 0)
		if (start && start < end &&
		    !vec_push(&lines->ranges,
			      (struct unit_range){ start, end, dwarf_dieoffset(unit) }))
			lines->store.out_of_memory = true;
	if (at < 0 || dwarf_tag(unit) == DW_TAG_invalid)
		dwarf_store_libdw_failed(&lines->store);
}

struct loading {
	struct lines *lines;
	const struct elf_file *file;
};

/* libdw's own index needs .debug_aranges, which clang does not write. */
static void index_units(void *context)
{
	const struct loading *loading = context;
	struct lines *lines = loading->lines;
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	int status;

	lines->sections = dwarf_store_sections(&lines->store, loading->file, "");
	if (lines->sections.of[DEBUG_INFO].left)
		lines->dwarf = dwarf_store_begin(&lines->store, &lines->sections);
	if (!lines->dwarf)
		return;
	dwz_attach(&lines->store, loading->file, lines->dwarf);
	while (!(status = dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &die, NULL)))
		if (die.addr)
			index_unit(lines, &die);
	if (status < 0)
		dwarf_store_libdw_failed(&lines->store);
	vec_sort(&lines->ranges, by_start);
}

void lines_load(struct lines *lines, const struct elf_file *file)
{
	if (file->elf)
		dwarf_store_call(&lines->store, index_units, &(struct loading){ lines, file });
}

bool lines_unit(const struct lines *lines, uint64_t address, Dwarf_Die *unit)
{
	const size_t rank = vec_rank(&lines->ranges, start, address);
	const struct unit_range *range = rank ? &lines->ranges.items[rank - 1] : NULL;

	return range && address < range->end && dwarf_offdie(lines->dwarf, range->unit, unit);
}

/* Returns false if libdw fails. */
static bool read_table(Dwarf_Die *unit, struct line_table *table)
{
	Dwarf_Attribute attribute;
	Dwarf_CU *hint = NULL;
	Dwarf_Word offset;
	uint8_t type;

	if (!dwarf_attr(unit, DW_AT_stmt_list, &attribute))
		return true;
	/* libdw takes a DWARF 4 skeleton with children for a split unit, which has no lines. */
	if (!dwarf_cu_info(unit->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) &&
	    type == DW_UT_split_compile)
		return !dwarf_formudata(&attribute, &offset) &&
		       !dwarf_next_lines(dwarf_cu_getdwarf(unit->cu), offset, &offset, &hint,
					 &table->files, &table->file_count, &table->rows,
					 &table->row_count);
	return !dwarf_getsrclines(unit, &table->rows, &table->row_count) &&
	       !dwarf_getsrcfiles(unit, &table->files, &table->file_count);
}

struct line_table lines_table(struct lines *lines, Dwarf_Die *unit)
{
	struct line_table *table =
		(struct line_table *)map_get(&lines->tables, (uintptr_t)unit->addr, 0);

	if (table)
		return *table;
	table = arena_alloc(&lines->store.arena, sizeof(*table));
	if (!table || !map_put(&lines->tables, (uintptr_t)unit->addr, 0, (uintptr_t)table)) {
		lines->store.out_of_memory = true;
		return (struct line_table){ 0 };
	}
	if (!read_table(unit, table)) {
		*table = (struct line_table){ 0 };
		dwarf_store_libdw_failed(&lines->store);
	}
	return *table;
}

/* Returns the last row at or before an address, or NULL if that ends a sequence. */
static Dwarf_Line *row_at(struct line_table table, uint64_t address)
{
	size_t low = 0, high = table.row_count;
	Dwarf_Line *row;
	bool is_end;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;
		Dwarf_Addr own = 0;

		dwarf_lineaddr(dwarf_onesrcline(table.rows, middle), &own);
		if (own <= address)
			low = middle + 1;
		else
			high = middle;
	}
	row = low ? dwarf_onesrcline(table.rows, low - 1) : NULL;
	return !dwarf_lineendsequence(row, &is_end) && !is_end ? row : NULL;
}

struct line_query {
	struct lines *lines;
	uint64_t address;
	struct bt_line found;
};

static void find_line(void *context)
{
	struct line_query *query = context;
	Dwarf_Attribute directory;
	Dwarf_Line *line;
	Dwarf_Die die;
	int number;

	if (!lines_unit(query->lines, query->address, &die))
		return;
	line = row_at(lines_table(query->lines, &die), query->address);
	if (!line || dwarf_lineno(line, &number) || number <= 0)
		return;
	query->found =
		(struct bt_line){ dwarf_linesrc(line, NULL, NULL), (uint32_t)number,
				  dwarf_formstring(dwarf_attr(&die, DW_AT_comp_dir, &directory)) };
}

struct bt_line lines_find(struct lines *lines, uint64_t address)
{
	struct line_query query = { lines, .address = address };

	if (lines->dwarf)
		dwarf_store_call(&lines->store, find_line, &query);
	return query.found;
}

bool path_ends_with(const char *path, const char *tail)
{
	const size_t length = strlen(path), size = strlen(tail);

	return size <= length && !strcmp(path + length - size, tail) &&
	       (size == length || path[length - size - 1] == '/');
}

static bool begins_statement(Dwarf_Line *line, const char *file, uint64_t number)
{
	bool is_statement, is_end;
	const char *path;
	int own;

	return !dwarf_lineno(line, &own) && (uint64_t)own == number &&
	       !dwarf_linebeginstatement(line, &is_statement) && is_statement &&
	       !dwarf_lineendsequence(line, &is_end) && !is_end &&
	       (path = dwarf_linesrc(line, NULL, NULL)) && path_ends_with(path, file);
}

struct statement_query {
	struct lines *lines;
	const char *file;
	uint64_t number;
	address_list *addresses;
};

static void find_statements(void *context)
{
	const struct statement_query *query = context;
	struct lines *lines = query->lines;
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (lines->dwarf &&
	       !dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &die, NULL)) {
		const struct line_table table =
			die.addr ? lines_table(lines, &die) : (struct line_table){ 0 };
		Dwarf_Addr address;

		for (size_t i = 0; i < table.row_count; i++) {
			Dwarf_Line *line = dwarf_onesrcline(table.rows, i);

			if (begins_statement(line, query->file, query->number) &&
			    !dwarf_lineaddr(line, &address) && !vec_push(query->addresses, address))
				lines->store.out_of_memory = true;
		}
	}
}

void lines_statements(struct lines *lines, const char *file, uint64_t number,
		      address_list *addresses)
{
	dwarf_store_call(&lines->store, find_statements,
			 &(struct statement_query){ lines, file, number, addresses });
}

void lines_free(struct lines *lines)
{
	dwarf_store_free(&lines->store);
	map_free(&lines->tables);
	vec_free(&lines->ranges);
}
