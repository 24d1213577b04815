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

static void add_offset(Elf *elf, uint64_t link_address, struct function_offsets *offsets)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD &&
		    link_address - segment.p_vaddr < segment.p_filesz) {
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
	for (size_t i = 0; ok && i < entries.count; i++)
		add_offset(elf, entries.items[i].link_address, offsets);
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
