/*
 * A recording is written beside its final name and then renamed, so an earlier
 * file of that name stays whole until the new one is.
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

/* `size` is 8 at most. False if the file cannot be read. */
bool file_begins_with(const char *path, const void *magic, size_t size);

/* Fails unless a regular file can be made at path, and no ELF file is there. Leaves no file. */
bool atomic_file_init(struct atomic_file *output, const char *path, struct bt_error *error);

/* A nameless file on the output's disk, for a child to inherit. Returns -1 on failure. */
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
