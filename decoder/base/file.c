#include "decoder/base/file.h"

#include <support/util.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>

enum {
	FIRST_LOOK = 4 << 20 /* bytes read from a pipe before its content is tested */
};

bool file_map_descriptor(struct mapped_file *file, int fd, const char *name, struct bt_error *error)
{
	void *data;

	*file = (struct mapped_file){ 0 };
	if (fstat(fd, &file->status))
		return bt_fail_os(error, errno, "%s", name);
	if (!S_ISREG(file->status.st_mode))
		return bt_fail(error, "%s: is %s", name,
			       S_ISDIR(file->status.st_mode) ? "a folder" : "not a regular file");
	if (!file->status.st_size)
		return true;
	data = mmap(NULL, (size_t)file->status.st_size, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_NORESERVE, fd, 0);
	if (data == MAP_FAILED)
		return bt_fail_os(error, errno, "%s: cannot map it", name);
	file->data = data;
	file->size = (size_t)file->status.st_size;
	return true;
}

bool is_regular_file(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode);
}

bool file_map(struct mapped_file *file, const char *path, struct bt_error *error)
{
	/* Merely opening a device can have effects, and a recording can name any path. */
	const int flags = is_regular_file(path) ? O_NONBLOCK : O_PATH;
	AUTO_CLOSE const int fd = open(path, O_RDONLY | O_CLOEXEC | flags);

	*file = (struct mapped_file){ 0 };
	if (fd < 0)
		return bt_fail_os(error, errno, "%s", path);
	return file_map_descriptor(file, fd, path, error);
}

static bool map_copy(struct mapped_file *file, int fd, const char *name, input_test *plausible,
		     struct bt_error *error)
{
	AUTO_CLOSE const int copy = temporary_file(error);
	char buffer[1 << 16];

	if (copy < 0)
		return false;
	for (size_t total = 0;;) {
		const ssize_t size = read(fd, buffer, sizeof(buffer));

		if (size < 0 && errno == EINTR)
			continue;
		if (size < 0)
			return bt_fail_os(error, errno, "%s", name);
		if (!temporary_write(copy, buffer, (size_t)size, error))
			return false;
		total += (size_t)size;
		if (size && (!plausible || total < FIRST_LOOK))
			continue;
		if (!file_map_descriptor(file, copy, name, error))
			return false;
		if (!size || !plausible(file->data, file->size))
			return true;
		file_unmap(file);
		plausible = NULL;
	}
}

bool file_map_input(struct mapped_file *file, const char *path, input_test *plausible,
		    struct bt_error *error)
{
	struct stat status;

	if (!strcmp(path, "-")) {
		if (isatty(STDIN_FILENO))
			return bt_fail(error, "standard input is a terminal, not a recording");
		if (!fstat(STDIN_FILENO, &status) && S_ISREG(status.st_mode))
			return file_map_descriptor(file, STDIN_FILENO, "standard input", error);
		return map_copy(file, STDIN_FILENO, "standard input", plausible, error);
	}
	if (!stat(path, &status) && S_ISFIFO(status.st_mode)) {
		AUTO_CLOSE const int fd = open(path, O_RDONLY | O_CLOEXEC);

		return fd < 0 ? bt_fail_os(error, errno, "%s", path)
			      : map_copy(file, fd, path, plausible, error);
	}
	return file_map(file, path, error);
}

void file_drop_start(struct mapped_file *file, size_t offset)
{
	munmap(file->data, offset);
	file->data += offset;
	file->size -= offset;
}

void file_unmap(struct mapped_file *file)
{
	if (file->data)
		munmap(file->data, file->size);
	*file = (struct mapped_file){ 0 };
}

bool file_was_overwritten(const struct mapped_file *file, const char *path)
{
	const struct stat *then = &file->status;
	struct stat now;

	if (!file->data || stat(path, &now) || now.st_dev != then->st_dev ||
	    now.st_ino != then->st_ino)
		return false;
	return now.st_size != then->st_size || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
	       now.st_mtim.tv_nsec != then->st_mtim.tv_nsec;
}

static const char *temporary_folder(void)
{
	const char *folder = getenv("TMPDIR");

	return folder && *folder ? folder : "/tmp";
}

static bool fail_to(const char *verb, struct bt_error *error, int number)
{
	bt_fail_os(error, number, "cannot %s a temporary file in %s", verb, temporary_folder());
	return bt_fail_as(error, bt_error_code_of(error), "%s; TMPDIR chooses the folder",
			  error->message);
}

int temporary_file(struct bt_error *error)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/btplug.XXXXXX", temporary_folder());
	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		fail_to("make", error, errno);
	else
		unlink(path);
	return fd;
}

bool temporary_reserve(int fd, uint64_t offset, size_t size, struct bt_error *error)
{
	int number;

	do
		number = posix_fallocate(fd, (off_t)offset, (off_t)size);
	while (number == EINTR);
	return !number || fail_to("write", error, number);
}

bool temporary_write(int fd, const void *data, size_t size, struct bt_error *error)
{
	for (size_t done = 0; done < size;) {
		const ssize_t written = write(fd, (const char *)data + done, size - done);

		if (written < 0 && errno != EINTR)
			return fail_to("write", error, errno);
		done += written > 0 ? (size_t)written : 0;
	}
	return true;
}
