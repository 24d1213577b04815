#include "decoder/image/lines.h"

#include <support/util.h>

#include <dwarf.h>

static int by_start(const void *left, const void *right)
{
	const struct unit_range *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->unit, a->unit);
}

/* libdw's own index needs .debug_aranges, which clang does not write. */
void lines_load(struct lines *lines, const struct elf_file *file)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	lines->dwarf = file->elf ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;
	while (lines->dwarf &&
	       !dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &die, NULL)) {
		Dwarf_Addr base, start, end;

		/* The linker leaves the code that it discarded at address 0. */
		for (ptrdiff_t at = 0;
		     die.addr && (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;)
			if (start && start < end &&
			    !vec_push(&lines->ranges,
				      (struct unit_range){ start, end, dwarf_dieoffset(&die) }))
				break;
	}
	vec_sort(&lines->ranges, by_start);
}

bool lines_unit(const struct lines *lines, uint64_t address, Dwarf_Die *unit)
{
	const size_t rank = vec_rank(&lines->ranges, start, address);
	const struct unit_range *range = rank ? &lines->ranges.items[rank - 1] : NULL;

	return range && address < range->end && dwarf_offdie(lines->dwarf, range->unit, unit);
}

struct bt_line lines_find(const struct lines *lines, uint64_t address)
{
	Dwarf_Attribute directory;
	Dwarf_Line *line;
	Dwarf_Die die;
	int number;

	if (!lines_unit(lines, address, &die))
		return (struct bt_line){ 0 };
	line = dwarf_getsrc_die(&die, address);
	if (!line || dwarf_lineno(line, &number) || number <= 0)
		return (struct bt_line){ 0 };
	return (struct bt_line){ dwarf_linesrc(line, NULL, NULL), (uint32_t)number,
				 dwarf_formstring(dwarf_attr(&die, DW_AT_comp_dir, &directory)) };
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

void lines_statements(const struct lines *lines, const char *file, uint64_t number,
		      address_list *addresses)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (lines->dwarf &&
	       !dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &die, NULL)) {
		Dwarf_Lines *table;
		Dwarf_Addr address;
		size_t count;

		if (!die.addr || dwarf_getsrclines(&die, &table, &count))
			continue;
		for (size_t i = 0; i < count; i++) {
			Dwarf_Line *line = dwarf_onesrcline(table, i);

			if (begins_statement(line, file, number) &&
			    !dwarf_lineaddr(line, &address) && !vec_push(addresses, address))
				return;
		}
	}
}

void lines_free(struct lines *lines)
{
	dwarf_end(lines->dwarf);
	vec_free(&lines->ranges);
}
