#include "capture/recorder/build_id.h"

#include <elf.h>

#include "capture/recorder/valgrind.h"

enum {
	MAX_NOTES = 64,         /* in one segment */
	MAX_DESCRIPTORS = 1024, /* that are searched for a memfd */
};

static void read_notes(Int fd, const Elf64_Phdr *segment, struct file_build_id *id)
{
	const uint64_t alignment = segment->p_align == 8 ? 8 : 4;
	struct {
		Elf64_Nhdr header;
		char name[sizeof(ELF_NOTE_GNU)];
	} note;

	for (uint64_t at = 0, count = 0; at < segment->p_filesz && count < MAX_NOTES &&
					 read_at(fd, segment->p_offset + at, &note, sizeof(note));
	     count++) {
		const size_t size = VG_MIN(note.header.n_descsz, sizeof(id->bytes));

		at += VG_ROUNDUP(sizeof(note.header) + note.header.n_namesz, alignment);
		if (note.header.n_type == NT_GNU_BUILD_ID &&
		    note.header.n_namesz == sizeof(note.name) &&
		    !VG_(memcmp)(note.name, ELF_NOTE_GNU, sizeof(note.name)) &&
		    read_at(fd, segment->p_offset + at, id->bytes, size))
			id->size = (uint8_t)size;
		at += VG_ROUNDUP(note.header.n_descsz, alignment);
	}
}

/* A memfd has no path, but the program has it open while mapping it. Returns -1 on failure. */
static Int open_file(const char *path, uint64_t inode)
{
	struct vg_stat status;

	if (!VG_STREQN(sizeof("/memfd:") - 1, path, "/memfd:"))
		return VG_(fd_open)(path, VKI_O_RDONLY | VKI_O_NONBLOCK, 0);
	for (Int fd = 0; fd < MAX_DESCRIPTORS; fd++) {
		if (!VG_(fstat)(fd, &status) && status.ino == inode && !status.nlink) {
			const SysRes copy = VG_(dup)(fd);

			return sr_isError(copy) ? -1 : (Int)sr_Res(copy);
		}
	}
	return -1;
}

struct file_build_id build_id_read(const char *path, uint64_t inode)
{
	const Int fd = open_file(path, inode);
	struct file_build_id id = { 0 };
	struct vg_stat status;
	Elf64_Ehdr header;
	Elf64_Phdr segment;

	if (fd < 0)
		return id;
	if (!VG_(fstat)(fd, &status) && status.ino == inode &&
	    read_at(fd, 0, &header, sizeof(header)) &&
	    !VG_(memcmp)(header.e_ident, ELFMAG, SELFMAG) && header.e_ident[EI_CLASS] == ELFCLASS64)
		for (size_t i = 0;
		     i < header.e_phnum && !id.size &&
		     read_at(fd, header.e_phoff + i * sizeof(segment), &segment, sizeof(segment));
		     i++)
			if (segment.p_type == PT_NOTE)
				read_notes(fd, &segment, &id);
	VG_(close)(fd);
	return id;
}
