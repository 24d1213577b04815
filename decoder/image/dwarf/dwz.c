#include "decoder/image/dwarf/dwz.h"

#include <dwarf.h>

enum {
	MAX_REFERENCES = 16 /* damaged entries can refer to each other in a circle */
};

struct link {
	const char *name; /* NULL if there is no link */
	struct build_id id;
	bool is_standard; /* from DWARF 5's .debug_sup, not from .gnu_debugaltlink */
};

struct link_search {
	struct dwarf_store *store;
	struct link link;
	struct debug_sections sections;
};

static struct link read_link(struct dwarf_store *store, const struct elf_file *file)
{
	GElf_Shdr header;
	Elf_Scn *gnu = elf_file_section(file, ".gnu_debugaltlink", &header);
	struct reader rest = dwarf_store_section(
		store, file, gnu ? gnu : elf_file_section(file, ".debug_sup", &header));
	struct link link = { .is_standard = !gnu };

	if (!rest.left)
		return link;
	if (link.is_standard)
		read_bytes(&rest, 3); /* the version, and whether this is the supplementary file */
	link.name = read_string(&rest);
	if (link.is_standard)
		rest = read_part(&rest, read_leb128(&rest, false));
	link.id = build_id_of(rest.at, rest.left);
	return link;
}

static bool take_if_linked(void *context, const struct elf_file *file)
{
	struct link_search *search = context;

	if (search->link.is_standard) {
		const struct link own = read_link(search->store, file);

		if (!own.name || *own.name || !build_id_equal(&own.id, &search->link.id))
			return false;
	}
	search->sections = dwarf_store_sections(search->store, file, "");
	return true;
}

void dwz_attach(struct dwarf_store *store, const struct elf_file *file, Dwarf *dwarf)
{
	struct link_search search = { store, .link = read_link(store, file) };
	struct companion companion = { search.link.name, .take = take_if_linked,
				       .context = &search };

	if (!search.link.name)
		return;
	if (!search.link.is_standard)
		companion.id = search.link.id;
	if (dwarf_store_open(store, companion))
		dwarf_setalt(dwarf, dwarf_store_begin(store, &search.sections));
	else
		dwarf_store_fault(store, "its dwz file %s is missing, damaged or of another build",
				  search.link.name);
}

static Dwarf_Die *follow(Dwarf_Attribute *reference, Dwarf_Die *target)
{
	const size_t size = reference->form == DW_FORM_ref_sup4 ? 4 : 8;
	struct reader value = reader_of(reference->valp, size);

	if (reference->form != DW_FORM_ref_sup4 && reference->form != DW_FORM_ref_sup8)
		return dwarf_formref_die(reference, target);
	return dwarf_offdie(dwarf_getalt(dwarf_cu_getdwarf(reference->cu)),
			    read_unsigned(&value, size), target);
}

Dwarf_Attribute *dwz_inherited_attribute(Dwarf_Die *die, unsigned name, Dwarf_Attribute *result)
{
	Dwarf_Die origin;

	for (int i = 0; die && i < MAX_REFERENCES; i++) {
		if (dwarf_attr(die, name, result))
			return result;
		if (!dwarf_attr(die, DW_AT_abstract_origin, result) &&
		    !dwarf_attr(die, DW_AT_specification, result))
			break;
		die = follow(result, &origin);
	}
	return NULL;
}
