#include "capture/build_ids.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <support/util.h>

static bool write_one(const struct spool_entry *mapping, struct bt_writer *writer,
		      struct bt_error *error)
{
	int fd = open(mapping->name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;
	bool written = true;

	if (fd < 0)
		return true;
	if (fstat(fd, &status) == 0 && status.st_ino == mapping->map.inode) {
		Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
		const void *id = NULL;
		ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0;

		if (size > 0)
			written = bt_writer_add_build_id(writer, mapping->name, id, (size_t)size,
							 error);
		elf_end(elf);
	}
	close(fd);
	return written;
}

static int compare_names(const void *left, const void *right)
{
	const struct spool_entry *a = *(const struct spool_entry *const *)left;
	const struct spool_entry *b = *(const struct spool_entry *const *)right;
	int order = strcmp(a->name, b->name);

	return order ? order : COMPARE(a->time, b->time);
}

bool build_ids_write(const struct spool *spool, struct bt_writer *writer, struct bt_error *error)
{
	const struct spool_entry **mappings = calloc(spool->entry_count + 1, sizeof(*mappings));
	bool written = true;
	size_t count = 0;

	if (!mappings)
		return bt_fail(error, "out of memory");
	for (size_t i = 0; i < spool->entry_count; i++)
		if (spool->entries[i]->kind == SPOOL_MAP && spool->entries[i]->name[0])
			mappings[count++] = spool->entries[i];
	qsort(mappings, count, sizeof(*mappings), compare_names);
	elf_version(EV_CURRENT);
	/* A name has one build id, and only its last mapping can be of the file now there. */
	for (size_t i = 0; written && i < count; i++)
		if (i + 1 == count || strcmp(mappings[i]->name, mappings[i + 1]->name) != 0)
			written = write_one(mappings[i], writer, error);
	free(mappings);
	return written;
}
