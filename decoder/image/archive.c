#include "decoder/image/archive.h"

#include <support/util.h>

/* Spares most binaries a search before it is known that their code ran. */
static bool may_be_other_than_elf(const struct binary *binary)
{
	const char *path = binary->status.recorded_path;
	const char *suffix = strstr(base_name(path), ".so");

	return !binary->id.size && finder_names_file(path) && !(suffix && strchr(".", suffix[3]));
}

/* Finds the last ELF header at or before an offset. A member that is mapped begins on a page. */
static bool find_header(const struct mapped_file *file, uint64_t offset, uint64_t *start)
{
	for (*start = offset - offset % ELF_PAGE_SIZE; offset < file->size && *start;
	     *start -= ELF_PAGE_SIZE)
		if (starts_as_elf(reader_slice(file_reader(file), *start, SELFMAG)))
			return true;
	return false;
}

/*
 * Returns the member at an offset, or the archive if that is no ELF file, or NULL without memory.
 */
static struct binary *member_at(struct binary *archive, uint64_t start)
{
	struct binary_store *store = archive->store;
	struct binary *member =
		(struct binary *)map_get(&store->members, (uintptr_t)archive, start);
	struct bt_error error;
	struct elf_file file;

	if (member)
		return member;
	if (!elf_file_open_at(&file, archive->status.path, start, &error))
		return bt_error_code_of(&error) == BT_ERROR_NO_MEMORY ? NULL : archive;
	member = binary_store_add(store, archive->status.recorded_path);
	if (!member) {
		elf_file_close(&file);
		return NULL;
	}
	binary_give_file(member, &file, archive->status.path);
	member->member_offset = start;
	/* This tells members without build ids apart when recordings are merged. */
	member->mapped = (struct file_range){ start, file.file.size };
	return map_put(&store->members, (uintptr_t)archive, start, (uintptr_t)member) ? member
										      : NULL;
}

bool archive_resolve(struct mapping *mapping, uint64_t inode)
{
	struct binary *archive = mapping->binary, *member;
	uint64_t start;

	if (!archive->was_probed && archive->status.state == BT_BINARY_UNUSED &&
	    may_be_other_than_elf(archive)) {
		struct elf_file file = { 0 };
		const char *path =
			finder_open_other(&archive->store->finder, archive->status.recorded_path,
					  inode, mapping->offset, &file.file);

		if (path)
			binary_give_file(archive, &file, path);
	}
	archive->was_probed = true;
	if (archive->file.elf || !find_header(&archive->file.file, mapping->offset, &start))
		return true;
	member = member_at(archive, start);
	if (member && member != archive &&
	    elf_file_could_map(&member->file, mapping->offset - start,
			       mapping->end - mapping->start)) {
		mapping->binary = member;
		mapping->offset -= start;
	}
	return member;
}
