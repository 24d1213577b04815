#include "decoder/image/lines.h"

#include <support/util.h>

#include <dwarf.h>
#include <errno.h>
#include <setjmp.h>

/* libdw's handler takes no argument, and runs on the thread that called libdw. */
static _Thread_local jmp_buf *on_out_of_memory;

/* The handler must not return, and libdw's default handler would exit the debugger. */
__attribute__((noreturn)) static void leave_libdw(void)
{
	longjmp(*on_out_of_memory, 1);
}

void lines_call_libdw(struct lines *lines, void (*work)(struct lines *lines, void *context),
		      void *context)
{
	jmp_buf escape;

	if (lines->out_of_memory)
		return;
	on_out_of_memory = &escape;
	dwarf_errno(); /* Clears an earlier error. */
	if (setjmp(escape))
		lines->out_of_memory = lines->is_abandoned = true;
	else
		work(lines, context);
	on_out_of_memory = NULL;
	lines->out_of_memory |= dwarf_errno() == LIBDW_NO_MEMORY;
}

/*
 * libdw silently skips a section that it fails to decompress, so the sections are decompressed
 * here first. Returns false on allocation failure, which for zlib only errno tells from damage.
 */
static bool decompress_sections(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_COMPRESSED))
			continue;
		errno = 0;
		if (elf_compress(section, 0, 0) < 0 && errno == ENOMEM)
			return false;
	}
	return true;
}

static void begin_dwarf(struct lines *lines, Elf *elf)
{

	lines->out_of_memory = !decompress_sections(elf);
	if (lines->out_of_memory)
		return;
	lines->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	lines->out_of_memory = libelf_ran_out_of_memory();
	if (lines->dwarf)
		dwarf_new_oom_handler(lines->dwarf, leave_libdw);
}

static int by_start(const void *left, const void *right)
{
	const struct unit_range *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->unit, a->unit);
}

/* libdw's own index needs .debug_aranges, which clang does not write. */
static void index_units(struct lines *lines, void *elf)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	begin_dwarf(lines, elf);
	while (lines->dwarf &&
	       !dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &die, NULL)) {
		Dwarf_Addr base, start, end;

		/* The linker leaves the code that it discarded at address 0. */
		for (ptrdiff_t at = 0;
		     die.addr && (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;)
			if (start && start < end &&
			    !vec_push(&lines->ranges,
				      (struct unit_range){ start, end, dwarf_dieoffset(&die) }))
				lines->out_of_memory = true;
	}
	vec_sort(&lines->ranges, by_start);
}

void lines_load(struct lines *lines, const struct elf_file *file)
{
	if (file->elf)
		lines_call_libdw(lines, index_units, file->elf);
}

bool lines_unit(const struct lines *lines, uint64_t address, Dwarf_Die *unit)
{
	const size_t rank = vec_rank(&lines->ranges, start, address);
	const struct unit_range *range = rank ? &lines->ranges.items[rank - 1] : NULL;

	return range && address < range->end && dwarf_offdie(lines->dwarf, range->unit, unit);
}

struct line_query {
	uint64_t address;
	struct bt_line found;
};

static void find_line(struct lines *lines, void *context)
{
	struct line_query *query = context;
	Dwarf_Attribute directory;
	Dwarf_Line *line;
	Dwarf_Die die;
	int number;

	if (!lines_unit(lines, query->address, &die))
		return;
	line = dwarf_getsrc_die(&die, query->address);
	if (!line || dwarf_lineno(line, &number) || number <= 0)
		return;
	query->found =
		(struct bt_line){ dwarf_linesrc(line, NULL, NULL), (uint32_t)number,
				  dwarf_formstring(dwarf_attr(&die, DW_AT_comp_dir, &directory)) };
}

struct bt_line lines_find(struct lines *lines, uint64_t address)
{
	struct line_query query = { .address = address };

	if (lines->dwarf)
		lines_call_libdw(lines, find_line, &query);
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
	const char *file;
	uint64_t number;
	address_list *addresses;
};

static void find_statements(struct lines *lines, void *context)
{
	const struct statement_query *query = context;
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (lines->dwarf &&
	       !dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &die, NULL)) {
		Dwarf_Lines *table;
		Dwarf_Addr address;
		size_t count;

		if (!die.addr || dwarf_getsrclines(&die, &table, &count)) {
			lines->out_of_memory |= dwarf_errno() == LIBDW_NO_MEMORY;
			continue;
		}
		for (size_t i = 0; i < count; i++) {
			Dwarf_Line *line = dwarf_onesrcline(table, i);

			if (begins_statement(line, query->file, query->number) &&
			    !dwarf_lineaddr(line, &address) && !vec_push(query->addresses, address))
				lines->out_of_memory = true;
		}
	}
}

void lines_statements(struct lines *lines, const char *file, uint64_t number,
		      address_list *addresses)
{
	lines_call_libdw(lines, find_statements,
			 &(struct statement_query){ file, number, addresses });
}

void lines_free(struct lines *lines)
{
	if (!lines->is_abandoned)
		dwarf_end(lines->dwarf);
	vec_free(&lines->ranges);
}
