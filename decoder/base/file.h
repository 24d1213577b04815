/* Files in memory. A file is mapped, and its descriptor closed at once. */
#ifndef DECODER_BASE_FILE_H
#define DECODER_BASE_FILE_H

#include "decoder/base/reader.h"

#include <btplug/error.h>

#include <sys/stat.h>

struct mapped_file {
	uint8_t *
		data; /* NULL if empty. Writable, because libelf patches headers; the file is not */
	size_t size;
	struct stat status;
};

bool is_regular_file(const char *path);

/* Refuses all but regular files, so it never blocks. */
bool file_map(struct mapped_file *file, const char *path, struct bt_error *error);
bool file_map_descriptor(struct mapped_file *file, int fd, const char *name,
			 struct bt_error *error);

typedef bool input_test(const uint8_t *bytes, size_t size);

/*
 * Also takes a pipe, or "-" for standard input, and reads it to its end. If
 * there is a test and its first megabytes fail it, it reads no further.
 */
bool file_map_input(struct mapped_file *file, const char *path, input_test *plausible,
		    struct bt_error *error);
void file_unmap(struct mapped_file *file);

/* Whether `path` still names the mapped file, and that has been written since. */
bool file_was_overwritten(const struct mapped_file *file, const char *path);

/* An unnamed file in $TMPDIR, or -1. */
int temporary_file(struct bt_error *error);
bool temporary_write(int fd, const void *data, size_t size, struct bt_error *error);

static inline struct reader file_reader(const struct mapped_file *file)
{
	return reader_of(file->data, file->size);
}

#endif
