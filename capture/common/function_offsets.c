#include "capture/common/function_offsets.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <sys/mman.h>

#include <btplug/place.h>
#include <support/util.h>

/* The core reads symbols only for a recording, so this opens a trace of one PSB with the file. */
static struct bt_recording *open_with_code(const char *path, struct bt_error *error)
{
	static const char psb[] = "\2\202\2\202\2\202\2\202\2\202\2\202\2\202\2\202\2\43";
	const struct bt_code_file code = { .path = path, .is_elf = true };
	const struct bt_open_options options = { .raw_pt = true, .code = &code, .code_count = 1 };
	AUTO_CLOSE const int fd = memfd_create("btplug-empty", MFD_CLOEXEC);
	char name[32];

	if (fd < 0 || write(fd, psb, sizeof(psb) - 1) < 0) {
		bt_fail_os(error, errno, "cannot read the symbols of %s", path);
		return NULL;
	}
	snprintf(name, sizeof(name), "/proc/self/fd/%d", fd);
	return bt_recording_open(name, &options, error);
}

static bool section_names_resolver(Elf_Scn *section, uint64_t link_address)
{
	GElf_Shdr header;
	GElf_Rela relocation;
	GElf_Sym symbol;

	if (!gelf_getshdr(section, &header))
		return false;
	if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
		for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++)
			if (GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC &&
			    symbol.st_value == link_address)
				return true;
	/* In a stripped file, only a relocation shows an ifunc that is not exported. */
	if (header.sh_type == SHT_RELA)
		for (int i = 0; gelf_getrela(elf_getdata(section, NULL), i, &relocation); i++)
			if (GELF_R_TYPE(relocation.r_info) == R_X86_64_IRELATIVE &&
			    (uint64_t)relocation.r_addend == link_address)
				return true;
	return false;
}

static bool is_resolver(Elf *elf, uint64_t link_address)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (section_names_resolver(section, link_address))
			return true;
	return false;
}

static uint64_t size_of_function_at(const struct bt_place *entry)
{
	struct bt_function function;

	return bt_function_at(entry->space, entry->address, &function) &&
			       function.entry.link_address == entry->link_address
		       ? function.size
		       : 0;
}

static void add_offset(Elf *elf, const struct bt_place *entry, struct function_offsets *offsets)
{
	const uint64_t link_address = entry->link_address;
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD &&
		    link_address - segment.p_vaddr < segment.p_filesz) {
			offsets->sizes[offsets->count] = size_of_function_at(entry);
			offsets->items[offsets->count++] =
				link_address - segment.p_vaddr + segment.p_offset;
			return;
		}
}

static bool find_in(Elf *elf, const char *path, const char *name, struct function_offsets *offsets,
		    struct bt_error *error)
{
	struct bt_recording *recording = open_with_code(path, error);
	struct bt_places entries;
	bool ok;

	if (!recording)
		return bt_error_code_of(error) == BT_ERROR_BAD_DATA;
	ok = bt_functions_find_all(recording, name, &entries, error) &&
	     (entries.count <= MAX_FUNCTION_OFFSETS ||
	      bt_fail(error, "%s has more than %d functions called %s; give a fuller name", path,
		      MAX_FUNCTION_OFFSETS, name));
	for (size_t i = 0; ok && i < entries.count; i++) {
		if (is_resolver(elf, entries.items[i].link_address))
			ok = bt_fail(
				error,
				"%s in %s is an indirect function (ifunc), so its calls go to an "
				"implementation that is chosen at run time; name that "
				"implementation, a caller, or %s@plt",
				name, path, name);
		else
			add_offset(elf, &entries.items[i], offsets);
	}
	bt_recording_close(recording);
	return ok;
}

bool function_offsets_find(const char *path, const char *name, struct function_offsets *offsets,
			   struct bt_error *error)
{
	struct stat status;
	/* Opening a device can have effects. */
	const bool is_file = stat(path, &status) == 0 && S_ISREG(status.st_mode);
	AUTO_CLOSE const int fd = is_file ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	Elf *elf;
	bool ok;

	offsets->count = 0;
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	ok = elf_kind(elf) != ELF_K_ELF || find_in(elf, path, name, offsets, error);
	elf_end(elf);
	return ok;
}
