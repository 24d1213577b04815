/* Describes the ELF files of an address space to a debugger, for <btplug/modules.h>. */
#include "decoder/image/address_space.h"

#include <btplug/modules.h>
#include <support/util.h>

/* Indexes the space's own mappings and then the shared ones. Returns NULL past the last. */
static const struct mapping *mapping_at(const struct bt_space *space, size_t index)
{
	for (; space; index -= space->mappings.count, space = space->shared)
		if (index < space->mappings.count)
			return &space->mappings.items[index];
	return NULL;
}

/* Returns the ELF file whose code a mapping holds and sets its load bias, or returns NULL. */
static const struct elf_file *loaded_file(const struct mapping *mapping, uint64_t *bias)
{
	const struct elf_file *file = binary_file(mapping->binary);

	if (!file || !file->elf)
		return NULL;
	vec_each(segment, &file->segments) {
		if (segment->executable && segment->offset + segment->size > mapping->offset &&
		    segment->offset < mapping->offset + (mapping->end - mapping->start)) {
			*bias = mapping->start - mapping->offset + segment->offset -
				segment->address;
			return file;
		}
	}
	return NULL;
}

static bool next_header(const struct elf_file *file, int *index, GElf_Phdr *header)
{
	return gelf_getphdr(file->elf, (*index)++, header) != NULL;
}

static void read_dynamic(const struct elf_file *file, const GElf_Phdr *header,
			 struct bt_module *module)
{
	struct reader entries =
		reader_slice(file_reader(&file->file), header->p_offset, header->p_filesz);

	module->dynamic = header->p_vaddr + module->bias;
	for (uint64_t at = module->dynamic; entries.left >= sizeof(Elf64_Dyn);
	     at += sizeof(Elf64_Dyn)) {
		const uint64_t tag = read_u64(&entries);

		read_u64(&entries);
		if (tag == DT_NULL)
			break;
		if (tag == DT_DEBUG)
			module->debug_slot = at + offsetof(Elf64_Dyn, d_un);
	}
}

static void describe(const struct elf_file *file, struct bt_module *module)
{
	const char *name = base_name(module->path);
	GElf_Ehdr elf = { 0 };
	GElf_Phdr header;

	gelf_getehdr(file->elf, &elf);
	module->is_x86_64 = elf.e_machine == EM_X86_64 && elf.e_ident[EI_CLASS] == ELFCLASS64;
	module->entry = elf.e_entry + module->bias;
	module->header_count = elf.e_phnum;
	if (elf_file_link_address(file, elf.e_phoff, &module->headers))
		module->headers += module->bias;
	for (int i = 0; module->is_x86_64 && next_header(file, &i, &header);)
		if (header.p_type == PT_DYNAMIC)
			read_dynamic(file, &header, module);
	vec_each(segment, &file->segments) {
		if (segment->executable) {
			module->code = segment->address + module->bias;
			break;
		}
	}
	/* Linkers give DT_DEBUG to executables only. */
	module->is_program = elf.e_type == ET_EXEC || module->debug_slot;
	module->is_interpreter = !module->is_program && starts_with(name, "ld-");
}

static bool repeats_earlier(const struct bt_space *space, size_t index, uint64_t bias)
{
	const struct mapping *earlier = index ? mapping_at(space, index - 1) : NULL;
	uint64_t earlier_bias;

	return earlier && earlier->binary == mapping_at(space, index)->binary &&
	       loaded_file(earlier, &earlier_bias) && earlier_bias == bias;
}

bool bt_space_next_module(const struct bt_space *space, size_t *cursor, struct bt_module *module)
{
	for (const struct mapping *mapping; (mapping = mapping_at(space, (*cursor)++));) {
		uint64_t bias;
		/*
		 * Replay never steps through the kernel, so its modules are not searched for. A
		 * member of an archive has no path that a debugger could open.
		 */
		const struct elf_file *file = mapping->start >> 63 || mapping->binary->member_offset
						      ? NULL
						      : loaded_file(mapping, &bias);

		if (file && !repeats_earlier(space, *cursor - 1, bias)) {
			*module = (struct bt_module){ .path = mapping->binary->status.path,
						      .bias = bias };
			describe(file, module);
			return true;
		}
	}
	return false;
}

bool bt_module_at(const struct bt_place *place, struct bt_module *module)
{
	for (size_t cursor = 0; bt_space_next_module(place->space, &cursor, module);)
		if (module->bias == place->address - place->link_address)
			return true;
	return false;
}

bool bt_is_in_plt(const struct bt_place *place)
{
	const char *name = space_function(place->space, place->address).name;
	const char *suffix = name ? strrchr(name, '@') : NULL;

	return suffix ? !strcmp(suffix, "@plt") : name && !strcmp(name, ".plt");
}

bool bt_space_mapping(const struct bt_space *space, size_t index, struct bt_mapping *mapping)
{
	const struct mapping *found = mapping_at(space, index);

	if (found)
		*mapping = (struct bt_mapping){ found->binary->status.recorded_path, found->start,
						found->end,
						found->offset + found->binary->member_offset };
	return found;
}

static struct reader constant_at(const struct elf_file *file, uint64_t link_address)
{
	GElf_Phdr header;

	for (int i = 0; next_header(file, &i, &header);)
		if (header.p_type == PT_LOAD && !(header.p_flags & PF_W) &&
		    link_address - header.p_vaddr < header.p_filesz)
			return elf_file_at(file, link_address);
	return reader_of(NULL, 0);
}

size_t bt_space_read_constant(const struct bt_space *space, uint64_t address, void *bytes,
			      size_t size)
{
	const struct mapping *mapping = space_mapping(space, address);
	const struct elf_file *file = mapping ? binary_file(mapping->binary) : NULL;
	struct reader found = file && !file->elf ? space_code(space, address) : reader_of(NULL, 0);
	uint64_t bias;

	/* Recordings have only code mappings, so data is found through each file's load bias. */
	for (size_t i = 0; !found.left && (mapping = mapping_at(space, i)); i++)
		if (mapping->start >> 63 == address >> 63 && (file = loaded_file(mapping, &bias)))
			found = constant_at(file, address - bias);
	size = MIN(size, found.left);
	if (size)
		memcpy(bytes, found.at, size);
	return size;
}

bool bt_same_build(const char *path, const char *other_path)
{
	struct elf_file file, other;
	struct bt_error error;
	bool same = false;

	if (!elf_file_open(&file, path, &error))
		return false;
	if (elf_file_open(&other, other_path, &error)) {
		same = elf_file_same_build(&file, &other);
		elf_file_close(&other);
	}
	elf_file_close(&file);
	return same;
}
