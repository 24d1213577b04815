/*
 * Replaces a file atomically. The new contents are written to a draft in the same folder, which
 * is then renamed, so an earlier file of that name stays whole until the new file is complete.
 */
#ifndef CAPTURE_COMMON_ATOMIC_FILE_H
#define CAPTURE_COMMON_ATOMIC_FILE_H

#include <limits.h>
#include <stddef.h>

#include <btplug/error.h>

struct atomic_file {
	char path[PATH_MAX];  /* with symbolic links resolved */
	char draft[PATH_MAX]; /* empty while there is none */
};

/* Compares the first `size` bytes, at most 8. Returns false if the file cannot be read. */
bool file_begins_with(const char *path, const void *magic, size_t size);

/* Fails if no regular file can be made at `path`, or an ELF file is there. Creates nothing. */
bool atomic_file_init(struct atomic_file *output, const char *path, struct bt_error *error);

/* Returns an unlinked file in the output's folder, for a child to inherit, or -1 on failure. */
int atomic_file_scratch(const struct atomic_file *output, struct bt_error *error);

/* Creates the draft, and returns its descriptor or -1. */
int atomic_file_draft(struct atomic_file *output, struct bt_error *error);

/* Creates the draft, has `fill` write it, and closes it. */
bool atomic_file_write(struct atomic_file *output,
		       bool (*fill)(const void *context, int fd, struct bt_error *error),
		       const void *context, struct bt_error *error);

/* Gives the draft its final name. */
bool atomic_file_keep(struct atomic_file *output, struct bt_error *error);

/* Removes the draft, if there is one. */
void atomic_file_discard(struct atomic_file *output);

#endif
