/* An ELF file mapped into memory, with its build id and loadable segments. */
#ifndef DECODER_IMAGE_FILES_ELF_FILE_H
#define DECODER_IMAGE_FILES_ELF_FILE_H

#include "decoder/base/file.h"

#include <btplug/perfdata.h>
#include <support/vec.h>

#include <gelf.h>

/* Old perf pads a short build id with zeros, so every id is stored and compared padded. */
struct build_id {
	uint8_t bytes[BT_PERF_BUILD_ID_MAX];
	uint8_t size; /* 0 if unknown */
};

struct build_id_text {
	char hex[2 * BT_PERF_BUILD_ID_MAX + 1];
};

struct build_id build_id_of(const void *bytes, size_t size);
bool build_id_equal(const struct build_id *a, const struct build_id *b);
struct build_id_text build_id_text(const struct build_id *id);

/* Removes what looks like padding after an id of 8 or 16 bytes, for paths that contain the id. */
struct build_id build_id_unpadded(const struct build_id *id);

enum {
	ELF_PAGE_SIZE = 4096,
	LIBELF_NO_MEMORY = 8, /* ELF_E_NOMEM, which libelf's public header does not name */
};

struct elf_segment {
	uint64_t address;
	uint64_t offset;
	uint64_t size; /* in the file */
	bool executable;
};

struct elf_file {
	struct mapped_file file;
	Elf *elf; /* NULL for a file of raw code */
	struct build_id id;
	VEC(struct elf_segment) segments;
};

/* Returns whether this thread's last libelf error was a failed allocation, and clears the error. */
bool libelf_ran_out_of_memory(void);

static inline bool starts_as_elf(struct reader bytes)
{
	return bytes.left >= SELFMAG && !memcmp(bytes.at, ELFMAG, SELFMAG);
}

bool elf_file_open(struct elf_file *file, const char *path, struct bt_error *error);

/* Opens an ELF file that is stored inside another file, at a multiple of the page size. */
bool elf_file_open_at(struct elf_file *file, const char *path, uint64_t offset,
		      struct bt_error *error);
void elf_file_close(struct elf_file *file);

/*
 * Returns true if a loader could have mapped this range of the file as code. A loader maps from the
 * start of a segment or of the file, and mprotect can split a segment.
 */
bool elf_file_could_map(const struct elf_file *file, uint64_t offset, uint64_t size);

/* Returns false for a debug file, which has the headers of code sections but not their bytes. */
bool elf_file_has_code(const struct elf_file *file);

/* Returns a section's name and copies its header. Returns NULL if either is damaged. */
const char *elf_section_name(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header);

/* Finds a section by name and copies its header. Returns NULL if there is no such section. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);

/* Returns the file's bytes from a link-time address to the end of the segment. */
struct reader elf_file_at(const struct elf_file *file, uint64_t address);

/* Converts a file offset to a link-time address. Returns false if no segment holds the offset. */
bool elf_file_link_address(const struct elf_file *file, uint64_t offset, uint64_t *address);

/* Returns a section's contents, or NULL. A failed allocation also sets `*out_of_memory`. */
Elf_Data *elf_section_data(Elf_Scn *section, bool *out_of_memory);

/* Compares two files by build id, or by their bytes if either has no build id. */
bool elf_file_same_build(const struct elf_file *a, const struct elf_file *b);

#endif
