/* Maps input files into memory, and makes temporary files. A mapping keeps no descriptor open. */
#ifndef DECODER_BASE_FILE_H
#define DECODER_BASE_FILE_H

#include "decoder/base/reader.h"

#include <btplug/error.h>

#include <sys/stat.h>

struct mapped_file {
	uint8_t *
		/*
		 * NULL for an empty file. The mapping is private and writable, because libelf
		 * patches headers; the file itself never changes.
		 */
		data;
	size_t size;
	struct stat status;
};

bool is_regular_file(const char *path);

/* Maps a regular file. Any other kind of file is refused, so the call never blocks. */
bool file_map(struct mapped_file *file, const char *path, struct bt_error *error);
bool file_map_descriptor(struct mapped_file *file, int fd, const char *name,
			 struct bt_error *error);

typedef bool input_test(const uint8_t *bytes, size_t size);

/*
 * Like file_map, but also accepts a pipe, or "-" for standard input, which is copied to a temporary
 * file. If `plausible` is given and rejects the first 4 MiB, the rest is not read.
 */
bool file_map_input(struct mapped_file *file, const char *path, input_test *plausible,
		    struct bt_error *error);

/* Unmaps the bytes before `offset`, a multiple of the page size that lies inside the file. */
void file_drop_start(struct mapped_file *file, size_t offset);
void file_unmap(struct mapped_file *file);

/* Returns true if `path` still names the mapped file, and the file was written after mapping. */
bool file_was_overwritten(const struct mapped_file *file, const char *path);

/* Creates an unnamed file in $TMPDIR. Returns its descriptor, or -1 on failure. */
int temporary_file(struct bt_error *error);
bool temporary_write(int fd, const void *data, size_t size, struct bt_error *error);

/* Allocates a range of the file on disk, so that writing through a mapping cannot raise SIGBUS. */
bool temporary_reserve(int fd, uint64_t offset, size_t size, struct bt_error *error);

static inline struct reader file_reader(const struct mapped_file *file)
{
	return reader_of(file->data, file->size);
}

#endif
