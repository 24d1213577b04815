#include "decoder/image/files/elf_file.h"

#include <support/util.h>

#include <elfutils/libdwelf.h>
#include <stdio.h>

bool libelf_ran_out_of_memory(void)
{
	return elf_errno() == LIBELF_NO_MEMORY;
}

struct build_id build_id_of(const void *bytes, size_t size)
{
	static const struct build_id none;
	struct build_id id = { .size = (uint8_t)MIN(size, sizeof(id.bytes)) };

	if (id.size)
		memcpy(id.bytes, bytes, id.size);
	return build_id_equal(&id, &none) ? none : id;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return !memcmp(a->bytes, b->bytes, sizeof(a->bytes));
}

struct build_id_text build_id_text(const struct build_id *id)
{
	struct build_id_text text = { "" };

	for (size_t i = 0; i < id->size; i++)
		snprintf(text.hex + 2 * i, 3, "%02x", id->bytes[i]);
	return text;
}

struct build_id build_id_unpadded(const struct build_id *id)
{
	for (size_t size = 8; size < id->size; size *= 2) {
		const struct build_id start = build_id_of(id->bytes, size);

		if (build_id_equal(&start, id))
			return start;
	}
	return *id;
}

/* Returns false on allocation failure. */
static bool read_segments(struct elf_file *file)
{
	size_t count = 0;
	GElf_Phdr header;

	elf_getphdrnum(file->elf, &count);
	for (size_t i = 0; i < count && gelf_getphdr(file->elf, (int)i, &header); i++) {
		const struct elf_segment segment = { header.p_vaddr, header.p_offset,
						     header.p_filesz, header.p_flags & PF_X };

		if (header.p_type == PT_LOAD && !vec_push(&file->segments, segment))
			return false;
	}
	return !libelf_ran_out_of_memory();
}

/* libelf may allocate the section headers on first use, so use them where a failure is reported. */
static bool read_section_headers(const struct elf_file *file)
{
	GElf_Shdr header;

	return gelf_getshdr(elf_getscn(file->elf, 0), &header) || !libelf_ran_out_of_memory();
}

bool elf_file_open(struct elf_file *file, const char *path, struct bt_error *error)
{
	return elf_file_open_at(file, path, 0, error);
}

bool elf_file_open_at(struct elf_file *file, const char *path, uint64_t offset,
		      struct bt_error *error)
{
	const void *id = NULL;
	ssize_t id_size;

	*file = (struct elf_file){ 0 };
	if (!file_map(&file->file, path, error))
		return false;
	if (offset && offset < file->file.size)
		file_drop_start(&file->file, offset);
	elf_version(EV_CURRENT);
	elf_errno(); /* Clears an earlier error. */
	if (starts_as_elf(file_reader(&file->file)))
		file->elf = elf_memory((char *)file->file.data, file->file.size);
	if (!file->elf || elf_kind(file->elf) != ELF_K_ELF) {
		const bool out_of_memory = libelf_ran_out_of_memory();

		elf_file_close(file);
		return out_of_memory ? bt_fail_no_memory(error)
				     : bt_fail(error, "%s: is not an ELF file", path);
	}
	id_size = dwelf_elf_gnu_build_id(file->elf, &id);
	if (libelf_ran_out_of_memory() || !read_segments(file) || !read_section_headers(file)) {
		elf_file_close(file);
		return bt_fail_no_memory(error);
	}
	file->id = build_id_of(id, id_size > 0 ? (size_t)id_size : 0);
	return true;
}

void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	file_unmap(&file->file);
	vec_free(&file->segments);
	*file = (struct elf_file){ 0 };
}

bool elf_file_could_map(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	const uint64_t mask = ELF_PAGE_SIZE - 1;

	vec_each(segment, &file->segments) {
		const uint64_t first = segment->offset & ~mask,
			       past = (segment->offset + segment->size + mask) & ~mask;

		if (segment->executable && offset >= first && offset < past &&
		    (offset == first || size <= past - offset))
			return true;
	}
	return !size || !offset;
}

bool elf_file_has_code(const struct elf_file *file)
{
	GElf_Shdr text;

	if (elf_file_section(file, ".text", &text) && text.sh_type == SHT_NOBITS)
		return false;
	vec_each(segment, &file->segments)
		if (segment->executable && segment->size)
			return true;
	return false;
}

const char *elf_section_name(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header)
{
	size_t names;

	return !elf_getshdrstrndx(file->elf, &names) && gelf_getshdr(section, header)
		       ? elf_strptr(file->elf, names, header->sh_name)
		       : NULL;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; file->elf && (section = elf_nextscn(file->elf, section));) {
		const char *found = elf_section_name(file, section, header);

		if (found && !strcmp(found, name))
			return section;
	}
	return NULL;
}

struct reader elf_file_at(const struct elf_file *file, uint64_t address)
{
	vec_each(segment, &file->segments) {
		const uint64_t into = address - segment->address;

		if (into < segment->size)
			return reader_slice(file_reader(&file->file), segment->offset + into,
					    segment->size - into);
	}
	return (struct reader){ .failed = true };
}

bool elf_file_link_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	vec_each(segment, &file->segments) {
		if (offset - segment->offset < segment->size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

Elf_Data *elf_section_data(Elf_Scn *section, bool *out_of_memory)
{
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

	if (section && !data && libelf_ran_out_of_memory())
		*out_of_memory = true;
	return data;
}

bool elf_file_same_build(const struct elf_file *a, const struct elf_file *b)
{
	if (a->id.size && b->id.size)
		return build_id_equal(&a->id, &b->id);
	return a->file.size == b->file.size && !memcmp(a->file.data, b->file.data, a->file.size);
}
