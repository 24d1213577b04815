#include "plugin/view/output_file.h"

#include "capture/common/atomic_file.h"

#include <btplug/perfdata.h>
#include <support/util.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
	READ_WRITE_FOR_ALL = 0666 /* the umask still applies */
};

struct output_file {
	const char *path;
	const struct bt_recording *recording;
	struct atomic_file output;
	int fd;
	bool is_stream;
};

static bool fail(const struct output_file *file, struct bt_error *error)
{
	return bt_fail_os(error, errno, "cannot write %s", file->path);
}

static bool is_same_as(const struct output_file *file, const char *path)
{
	return path && is_same_file(file->path, path);
}

static bool check_not_an_input(const struct output_file *file, struct bt_error *error)
{
	const struct bt_recording *member;
	struct bt_binary_status binary;
	bool is_input;

	if (access(file->path, F_OK))
		return true;
	is_input = is_same_as(file, "/dev/stdin") ||
		   file_begins_with(file->path, &(uint64_t){ BT_PERF_MAGIC }, sizeof(uint64_t));
	for (size_t i = 0; (member = bt_recording_member(file->recording, i)); i++)
		is_input |= is_same_as(file, bt_recording_summary(member)->path);
	for (size_t i = 0; bt_recording_binary(file->recording, i, &binary); i++)
		is_input |= is_same_as(file, binary.path ? binary.path : binary.recorded_path);
	return !is_input ||
	       bt_fail(error, "%s is a recording or its code, and would be lost; name another file",
		       file->path);
}

/*
 * Reserves a temporary name. The file that comes with the name is readable by its owner only, so it
 * is removed.
 */
static bool name_draft(struct output_file *file, struct bt_error *error)
{
	AUTO_CLOSE const int fd = atomic_file_draft(&file->output, error);

	return fd >= 0 && (!unlink(file->output.draft) || fail(file, error));
}

/* Prefers O_TMPFILE, and falls back to a named file where the file system lacks it. */
static bool create(struct output_file *file, struct bt_error *error)
{
	const char *path = file->output.path;
	char folder[PATH_MAX + 1];

	snprintf(folder, sizeof(folder), "%.*s.", (int)(base_name(path) - path), path);
	file->fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, READ_WRITE_FOR_ALL);
	if (file->fd >= 0)
		return true;
	if (!name_draft(file, error))
		return false;
	file->fd = open(file->output.draft, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC,
			READ_WRITE_FOR_ALL);
	return file->fd >= 0 || fail(file, error);
}

static bool begin(struct output_file *file, bool in_debugger, struct bt_error *error)
{
	struct stat earlier;
	const bool exists = !stat(file->path, &earlier);

	/*
	 * /dev/stdout can lead to a regular file, which the shell has open and which must not be
	 * replaced.
	 */
	file->is_stream =
		exists && (!S_ISREG(earlier.st_mode) || !strcmp(file->path, "/dev/stdout") ||
			   starts_with(file->path, "/dev/fd/"));
	if (file->is_stream) {
		file->fd = open(file->path, O_WRONLY | O_CLOEXEC | (in_debugger ? O_NONBLOCK : 0));
		return (file->fd >= 0 && !fcntl(file->fd, F_SETFL, O_APPEND)) || fail(file, error);
	}
	if (!check_not_an_input(file, error) ||
	    !atomic_file_init(&file->output, file->path, error) || !create(file, error))
		return false;
	if (exists)
		fchmod(file->fd, earlier.st_mode & READ_WRITE_FOR_ALL);
	return true;
}

struct output_file *output_file_open(const char *path, const struct bt_recording *recording,
				     bool in_debugger, struct bt_error *error)
{
	struct output_file *file = malloc(sizeof(*file));

	if (!file) {
		bt_fail_no_memory(error);
		return NULL;
	}
	*file = (struct output_file){ path, recording, .fd = -1 };
	if (begin(file, in_debugger, error))
		return file;
	output_file_close(file);
	return NULL;
}

bool output_file_write(struct output_file *file, const char *bytes, size_t size,
		       struct bt_error *error)
{
	while (size) {
		const ssize_t written = write(file->fd, bytes, size);

		if (written < 0 && errno != EINTR)
			return fail(file, error);
		bytes += MAX(written, 0);
		size -= (size_t)MAX(written, 0);
	}
	return true;
}

static bool link_draft(struct output_file *file, struct bt_error *error)
{
	char own[32];

	snprintf(own, sizeof(own), "/proc/self/fd/%d", file->fd);
	return name_draft(file, error) &&
	       (!linkat(AT_FDCWD, own, AT_FDCWD, file->output.draft, AT_SYMLINK_FOLLOW) ||
		fail(file, error));
}

bool output_file_keep(struct output_file *file, struct bt_error *error)
{
	const int fd = file->fd;

	if (file->is_stream)
		return true;
	/* Check again, because binaries are found during decoding and more are known by now. */
	if (!check_not_an_input(file, error) || (!*file->output.draft && !link_draft(file, error)))
		return false;
	/* A network file system may report a full disk only on close. */
	file->fd = -1;
	return (!close(fd) || fail(file, error)) && atomic_file_keep(&file->output, error);
}

void output_file_close(struct output_file *file)
{
	if (!file)
		return;
	close_descriptor(&file->fd);
	atomic_file_discard(&file->output);
	free(file);
}
