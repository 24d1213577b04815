#include "decoder/image/symbols/plt.h"

#include "decoder/x86/plt_stub.h"

#include <support/util.h>

enum {
	SMALLEST_ENTRY = 8
};

struct slot {
	uint64_t address;
	const char *name;
	uint64_t resolver;
};

typedef VEC(struct slot) slot_list;

static int by_address(const void *a, const void *b)
{
	return COMPARE(((const struct slot *)a)->address, ((const struct slot *)b)->address);
}

/*
 * 32-bit relocations have no addends. The types used for a PLT have the same numbers as in x86-64.
 */
static bool get_relocation(Elf_Data *data, const GElf_Shdr *header, int index,
			   GElf_Rela *relocation)
{
	GElf_Rel plain;

	if (header->sh_type == SHT_RELA)
		return gelf_getrela(data, index, relocation) != NULL;
	if (!gelf_getrel(data, index, &plain))
		return false;
	*relocation = (GElf_Rela){ plain.r_offset, plain.r_info, 0 };
	return true;
}

static bool add_slots(slot_list *slots, Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Scn *table = elf_getscn(elf, header->sh_link);
	bool out_of_memory = false;
	Elf_Data *relocations = elf_section_data(section, &out_of_memory);
	Elf_Data *symbols = elf_section_data(table, &out_of_memory);
	GElf_Shdr table_header = { 0 };
	GElf_Rela relocation;

	gelf_getshdr(table, &table_header);
	for (int i = 0; get_relocation(relocations, header, i, &relocation); i++) {
		const uint64_t type = GELF_R_TYPE(relocation.r_info);
		struct slot slot = { .address = relocation.r_offset };
		GElf_Sym symbol;

		if (type == R_X86_64_IRELATIVE)
			slot.resolver = (uint64_t)relocation.r_addend;
		else if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) &&
			 gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
			slot.name = elf_strptr(elf, table_header.sh_link, symbol.st_name);
		else
			continue;
		if (!vec_push(slots, slot))
			return false;
	}
	return !out_of_memory;
}

static const struct slot *slot_of_entry(const struct elf_file *file, const slot_list *slots,
					uint64_t entry, uint64_t *end)
{
	GElf_Ehdr header;
	const bool is_32bit = gelf_getehdr(file->elf, &header) && header.e_machine == EM_386;
	struct reader code = elf_file_at(file, entry);
	struct plt_stub stub;
	GElf_Shdr got;
	uint64_t address;
	size_t rank;

	if (!plt_stub_parse(code, entry, is_32bit, &stub))
		return NULL;
	address = stub.slot;
	if (stub.is_got_relative) {
		if (!elf_file_section(file, ".got.plt", &got) &&
		    !elf_file_section(file, ".got", &got))
			return NULL;
		address = (uint32_t)(got.sh_addr + address);
	}
	*end = stub.end;
	rank = vec_rank(slots, address, address);
	return rank && slots->items[rank - 1].address == address ? &slots->items[rank - 1] : NULL;
}

static bool add_entries(plt_entries *entries, const struct elf_file *file, const slot_list *slots,
			const GElf_Shdr *header)
{
	const uint64_t size = MIN(header->sh_size, elf_file_at(file, header->sh_addr).left);
	uint64_t matched_end = 0;

	for (uint64_t offset = 0; offset < size; offset += SMALLEST_ENTRY) {
		struct plt_entry entry = { header->sh_addr + offset, header->sh_addr + size, NULL,
					   0 };
		const struct slot *slot =
			entry.start < matched_end
				? NULL
				: slot_of_entry(file, slots, entry.start, &matched_end);

		if (slot) {
			entry.name = slot->name;
			entry.resolver = slot->resolver;
		}
		if ((slot || !offset) && !vec_push(entries, entry))
			return false;
	}
	return true;
}

bool plt_list(const struct elf_file *file, plt_entries *entries)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	slot_list slots = { 0 };
	bool ok = true;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; file->elf && (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_RELA || header.sh_type == SHT_REL) &&
		    header.sh_flags & SHF_ALLOC)
			ok = ok && add_slots(&slots, file->elf, section, &header);
	vec_sort(&slots, by_address);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (elf_file_section(file, names[i], &header))
			ok = ok && add_entries(entries, file, &slots, &header);
	vec_free(&slots);
	return ok;
}
