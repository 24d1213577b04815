#include "decoder/image/dwarf/split_dwarf.h"

#include <support/util.h>

#include <dwarf.h>
#include <limits.h>
#include <stdio.h>

struct unit_search {
	struct dwarf_store *store;
	uint64_t id;
	struct split_unit *unit;
};

/* Returns an attribute's number under its standard name or its GNU name, or else 0. */
static uint64_t number_of(Dwarf_Die *die, unsigned name, unsigned gnu_name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return (dwarf_attr(die, name, &attribute) || dwarf_attr(die, gnu_name, &attribute)) &&
			       !dwarf_formudata(&attribute, &number)
		       ? number
		       : 0;
}

static uint64_t id_of(Dwarf_Die *unit)
{
	uint64_t id = 0;

	dwarf_cu_info(unit->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return id;
}

static struct reader from_offset(struct reader whole, uint64_t offset)
{
	read_bytes(&whole, offset);
	return whole;
}

static bool take_unit(struct unit_search *search, const struct debug_sections *sections)
{
	Dwarf *dwarf =
		sections->of[DEBUG_INFO].left ? dwarf_store_begin(search->store, sections) : NULL;
	struct split_unit *unit = search->unit;
	Dwarf_CU *each = NULL;
	uint8_t type;

	while (!dwarf_get_units(dwarf, each, &each, &unit->version, &type, &unit->die, NULL)) {
		if (type == DW_UT_split_compile && unit->die.addr &&
		    id_of(&unit->die) == search->id) {
			unit->entries = sections->of[DEBUG_INFO];
			unit->range_lists = sections->of[DEBUG_RNGLISTS];
			return !dwarf_cu_info(each, NULL, NULL, NULL, NULL, NULL,
					      &unit->address_size, &unit->offset_size);
		}
	}
	return false;
}

/* GCC gives each type unit a .debug_info.dwo of its own, ahead of the compilation unit's. */
static bool take_dwo(void *context, const struct elf_file *file)
{
	struct unit_search *search = context;
	struct debug_sections sections = dwarf_store_sections(search->store, file, ".dwo");
	Elf_Scn *last = NULL;
	GElf_Shdr header;

	if (take_unit(search, &sections))
		return true;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const char *name = elf_section_name(file, section, &header);

		if (name && !strcmp(name, ".debug_info.dwo"))
			last = section;
	}
	if (last == elf_file_section(file, ".debug_info.dwo", &header))
		return false;
	sections.of[DEBUG_INFO] = dwarf_store_section(search->store, file, last);
	return take_unit(search, &sections);
}

struct package_search {
	struct dwarf_store *store;
	struct dwarf_package *package;
};

static bool take_package(void *context, const struct elf_file *file)
{
	const struct package_search *search = context;
	GElf_Shdr header;
	const struct reader index = dwarf_store_section(
		search->store, file, elf_file_section(file, ".debug_cu_index", &header));

	if (index.left)
		*search->package =
			(struct dwarf_package){ true, index,
						dwarf_store_sections(search->store, file, ".dwo") };
	return index.left;
}

static void find_package(struct dwarf_store *store, struct dwarf_package *package)
{
	struct package_search search = { store, package };
	char name[PATH_MAX];

	package->was_sought = true;
	for (size_t i = 0; i < MAX_NEIGHBOURS && !package->index.left; i++) {
		if (!store->neighbours[i])
			continue;
		snprintf(name, sizeof(name), "%s.dwp", base_name(store->neighbours[i]));
		dwarf_store_open(store, (struct companion){ name, .take = take_package,
							    .context = &search });
	}
}

static uint64_t item_at(struct reader array, uint64_t index, size_t size)
{
	read_array(&array, index, size);
	return read_unsigned(&array, size);
}

/* Returns the row, counted from 1, that a package's hash table has for a unit; 0 if it has none. */
static uint64_t package_row(struct reader ids, struct reader rows, uint64_t slots, uint64_t id)
{
	const uint64_t mask = slots - 1, step = (id >> 32 & mask) | 1;

	for (uint64_t i = 0, slot = id & mask; i < slots; i++, slot = (slot + step) & mask) {
		const uint64_t row = item_at(rows, slot, 4);

		if (!row || item_at(ids, slot, 8) == id)
			return row;
	}
	return 0;
}

/* Returns DEBUG_SECTION_COUNT for a column of a package's index that is not needed. */
static enum debug_section section_of_column(uint64_t column, uint32_t version)
{
	switch (column) {
	case DW_SECT_INFO:
		return DEBUG_INFO;
	case DW_SECT_ABBREV:
		return DEBUG_ABBREV;
	case DW_SECT_STR_OFFSETS:
		return DEBUG_STR_OFFSETS;
	default:
		return version == 5 && column == DW_SECT_RNGLISTS ? DEBUG_RNGLISTS
								  : DEBUG_SECTION_COUNT;
	}
}

/* A package joins the sections of all .dwo files, and its index gives each unit's part of them. */
static bool take_from_package(struct unit_search *search, const struct dwarf_package *package)
{
	struct reader index = package->index;
	const uint32_t version = read_u32(&index);
	const uint64_t column_count = read_u32(&index), cells = column_count * read_u32(&index);
	const uint64_t slots = read_u32(&index);
	const struct reader ids = read_part(&index, slots * 8), rows = read_part(&index, slots * 4);
	const struct reader columns = read_part(&index, column_count * 4), offsets = index;
	const uint64_t row = package_row(ids, rows, slots, search->id);
	struct debug_sections sections = { .of[DEBUG_STR] = package->sections.of[DEBUG_STR] };

	if (!read_array(&index, cells, 4) || !row || (version != 2 && version != 5))
		return false;
	for (uint64_t i = 0; i < column_count; i++) {
		const enum debug_section which = section_of_column(item_at(columns, i, 4), version);
		const uint64_t cell = (row - 1) * column_count + i;

		if (which != DEBUG_SECTION_COUNT)
			sections.of[which] =
				reader_slice(package->sections.of[which], item_at(offsets, cell, 4),
					     item_at(index, cell, 4));
	}
	return take_unit(search, &sections);
}

static void inherit(struct split_unit *unit, const struct debug_sections *sections,
		    Dwarf_Die *skeleton)
{
	const uint64_t ranges_base =
		number_of(skeleton, DW_AT_rnglists_base, DW_AT_GNU_ranges_base);

	if (dwarf_lowpc(skeleton, &unit->base_address))
		unit->base_address = 0;
	unit->addresses = from_offset(sections->of[DEBUG_ADDR],
				      number_of(skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base));
	if (unit->version < 5) {
		unit->range_lists = from_offset(sections->of[DEBUG_RANGES], ranges_base);
	} else if (unit->range_lists.left) {
		unit->range_table = unit->offset_size == 4 ? 12 : 20; /* the size of the header */
	} else {
		/* Before version 11, GCC left the range lists with the skeleton. */
		unit->range_lists = sections->of[DEBUG_RNGLISTS];
		unit->range_table = ranges_base;
	}
}

bool split_unit_open(struct split_unit *unit, struct dwarf_store *store,
		     struct dwarf_package *package, const struct debug_sections *sections,
		     Dwarf_Die *skeleton)
{
	struct unit_search search = { store, id_of(skeleton), unit };
	struct companion dwo = { .take = take_dwo, .context = &search };
	Dwarf_Attribute attribute;

	if (dwarf_attr(skeleton, DW_AT_dwo_name, &attribute) ||
	    dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute))
		dwo.name = dwarf_formstring(&attribute);
	if (!dwo.name)
		return false;
	dwo.folder = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
	if (!package->was_sought)
		find_package(store, package);
	if (!take_from_package(&search, package) && !dwarf_store_open(store, dwo)) {
		dwarf_store_fault(
			store,
			"%s is missing, damaged or of another build, and no .dwp file has it; inlined functions are not shown",
			dwo.name);
		return false;
	}
	inherit(unit, sections, skeleton);
	return true;
}

/* Returns one of the unit's addresses. An index that is out of range makes `from` fail. */
static uint64_t indexed_address(const struct split_unit *unit, uint64_t index, struct reader *from)
{
	from->failed |= index >= unit->addresses.left / unit->address_size;
	return item_at(unit->addresses, index, unit->address_size);
}

static uint64_t read_indexed_address(const struct split_unit *unit, struct reader *list)
{
	return indexed_address(unit, read_leb128(list, false), list);
}

static bool visit_ranges(const struct split_unit *unit, struct reader list, range_visitor *visit,
			 void *context)
{
	const uint64_t selects_base = UINT64_MAX >> (64 - 8 * unit->address_size);

	for (uint64_t base = unit->base_address;;) {
		const uint64_t start = read_unsigned(&list, unit->address_size);
		const uint64_t end = read_unsigned(&list, unit->address_size);

		if (list.failed || (!start && !end))
			return !list.failed;
		if (start == selects_base)
			base = end;
		else
			visit(context, base + start, base + end);
	}
}

static bool visit_rnglist(const struct split_unit *unit, struct reader list, range_visitor *visit,
			  void *context)
{
	uint64_t base = unit->base_address, start, end;

	for (uint8_t kind; (kind = read_u8(&list)) != DW_RLE_end_of_list;) {
		switch (kind) {
		case DW_RLE_base_addressx:
			base = read_indexed_address(unit, &list);
			continue;
		case DW_RLE_base_address:
			base = read_unsigned(&list, unit->address_size);
			continue;
		case DW_RLE_startx_endx:
			start = read_indexed_address(unit, &list);
			end = read_indexed_address(unit, &list);
			break;
		case DW_RLE_startx_length:
			start = read_indexed_address(unit, &list);
			end = start + read_leb128(&list, false);
			break;
		case DW_RLE_offset_pair:
			start = base + read_leb128(&list, false);
			end = base + read_leb128(&list, false);
			/* The linker gives the code that it discarded the address 0. */
			if (!base)
				continue;
			break;
		case DW_RLE_start_end:
			start = read_unsigned(&list, unit->address_size);
			end = read_unsigned(&list, unit->address_size);
			break;
		case DW_RLE_start_length:
			start = read_unsigned(&list, unit->address_size);
			end = start + read_leb128(&list, false);
			break;
		default:
			return false;
		}
		if (!list.failed)
			visit(context, start, end);
	}
	return !list.failed;
}

static struct reader value_of(const struct split_unit *unit, const Dwarf_Attribute *attribute)
{
	return from_offset(unit->entries, (uintptr_t)attribute->valp - (uintptr_t)unit->entries.at);
}

static struct reader range_list_of(const struct split_unit *unit, const Dwarf_Attribute *attribute)
{
	const struct reader table = from_offset(unit->range_lists, unit->range_table);
	struct reader value = value_of(unit, attribute);

	if (attribute->form == DW_FORM_rnglistx)
		return from_offset(table,
				   item_at(table, read_leb128(&value, false), unit->offset_size));
	return from_offset(unit->range_lists, read_unsigned(&value, unit->offset_size));
}

/* Returns false if the attribute is not an address, or its index is bad. */
static bool read_address(const struct split_unit *unit, const Dwarf_Attribute *attribute,
			 uint64_t *address)
{
	struct reader value = value_of(unit, attribute);
	const unsigned form = attribute->form;

	if (form == DW_FORM_addr)
		*address = read_unsigned(&value, unit->address_size);
	else if (form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index)
		*address = read_indexed_address(unit, &value);
	else if (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4)
		*address = indexed_address(unit, read_unsigned(&value, form - DW_FORM_addrx1 + 1),
					   &value);
	else
		return false;
	return !value.failed;
}

bool split_unit_ranges(const struct split_unit *unit, Dwarf_Die *die, range_visitor *visit,
		       void *context)
{
	Dwarf_Attribute low, high, ranges;
	uint64_t start, end;

	if (dwarf_attr(die, DW_AT_ranges, &ranges))
		return (unit->version < 5 ? visit_ranges : visit_rnglist)(
			unit, range_list_of(unit, &ranges), visit, context);
	if (!dwarf_attr(die, DW_AT_low_pc, &low) || !dwarf_attr(die, DW_AT_high_pc, &high))
		return true;
	if (!read_address(unit, &low, &start))
		return false;
	if (!read_address(unit, &high, &end)) {
		if (dwarf_formudata(&high, &end))
			return false;
		end += start;
	}
	visit(context, start, end);
	return true;
}
