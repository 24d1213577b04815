#include "capture/common/atomic_file.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <support/util.h>

static bool cannot_write(const char *path, int problem, struct bt_error *error)
{
	return bt_fail_os(error, problem, "cannot write %s", path);
}

static int create_beside(const char *path, char name[PATH_MAX], struct bt_error *error)
{
	const char *slash = strrchr(path, '/');
	int folder_length = slash ? (int)(slash + 1 - path) : 0;
	int fd;

	snprintf(name, PATH_MAX, "%.*s.btplug-XXXXXX", folder_length, path);
	fd = mkostemp(name, O_CLOEXEC);
	if (fd < 0) {
		cannot_write(path, errno, error);
		name[0] = '\0';
	}
	return fd;
}

int atomic_file_scratch(const struct atomic_file *output, struct bt_error *error)
{
	char name[PATH_MAX];
	int fd = create_beside(output->path, name, error);
	int inheritable;

	if (fd < 0)
		return -1;
	unlink(name);
	/* The descriptor must not take the number of a standard stream that is closed. */
	inheritable = fcntl(fd, F_DUPFD, STDERR_FILENO + 1);
	if (inheritable < 0)
		cannot_write(output->path, errno, error);
	close(fd);
	return inheritable;
}

bool file_begins_with(const char *path, const void *magic, size_t size)
{
	AUTO_CLOSE const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char start[sizeof(uint64_t)];

	return fd >= 0 && pread(fd, start, sizeof(start), 0) >= (ssize_t)size &&
	       !memcmp(start, magic, size);
}

bool atomic_file_init(struct atomic_file *output, const char *path, struct bt_error *error)
{
	struct stat status;
	int trial;

	output->draft[0] = '\0';
	if (stat(path, &status) != 0) {
		if (errno != ENOENT)
			return cannot_write(path, errno, error);
		snprintf(output->path, sizeof(output->path), "%s", path);
	} else if (!S_ISREG(status.st_mode)) {
		return bt_fail(error, "cannot write %s: it is not a regular file", path);
	} else if (file_begins_with(path, ELFMAG, SELFMAG)) {
		return bt_fail(
			error,
			"%s is a binary or a core file, and would be lost; name another file",
			path);
	} else if (!realpath(path, output->path)) {
		return cannot_write(path, errno, error);
	}
	trial = atomic_file_scratch(output, error);
	if (trial >= 0)
		close(trial);
	return trial >= 0;
}

int atomic_file_draft(struct atomic_file *output, struct bt_error *error)
{
	return create_beside(output->path, output->draft, error);
}

bool atomic_file_write(struct atomic_file *output,
		       bool (*fill)(const void *context, int fd, struct bt_error *error),
		       const void *context, struct bt_error *error)
{
	const int fd = atomic_file_draft(output, error);
	const bool written = fd >= 0 && fill(context, fd, error);

	if (fd >= 0 && close(fd) != 0 && written)
		return cannot_write(output->path, errno, error);
	return written;
}

bool atomic_file_keep(struct atomic_file *output, struct bt_error *error)
{
	if (rename(output->draft, output->path) != 0)
		return cannot_write(output->path, errno, error);
	output->draft[0] = '\0';
	return true;
}

void atomic_file_discard(struct atomic_file *output)
{
	if (output->draft[0])
		unlink(output->draft);
	output->draft[0] = '\0';
}
