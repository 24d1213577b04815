#include "plugin/view/output_file.h"

#include "capture/common/atomic_file.h"

#include <btplug/perfdata.h>
#include <support/util.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
	ANYONE = 0666 /* less the umask */
};

struct destination {
	const char *path;
	const struct bt_recording *recording;
	struct atomic_file output;
	int fd;
	bool is_stream;
};

static bool fail(const struct destination *destination, struct bt_error *error)
{
	return bt_fail_os(error, errno, "cannot write %s", destination->path);
}

static bool is_file(const struct destination *destination, const char *path)
{
	return path && is_same_file(destination->path, path);
}

static bool spares_input(const struct destination *destination, struct bt_error *error)
{
	const struct bt_recording *member;
	struct bt_binary_status binary;
	bool is_input;

	if (access(destination->path, F_OK))
		return true;
	is_input =
		is_file(destination, "/dev/stdin") ||
		file_begins_with(destination->path, &(uint64_t){ BT_PERF_MAGIC }, sizeof(uint64_t));
	for (size_t i = 0; (member = bt_recording_member(destination->recording, i)); i++)
		is_input |= is_file(destination, bt_recording_summary(member)->path);
	for (size_t i = 0; bt_recording_binary(destination->recording, i, &binary); i++)
		is_input |= is_file(destination, binary.path ? binary.path : binary.recorded_path);
	return !is_input ||
	       bt_fail(error, "%s is a recording or its code, and would be lost; name another file",
		       destination->path);
}

/* A draft is made for its owner alone, so only its name is of use. */
static bool name_draft(struct destination *destination, struct bt_error *error)
{
	AUTO_CLOSE const int fd = atomic_file_draft(&destination->output, error);

	return fd >= 0 && (!unlink(destination->output.draft) || fail(destination, error));
}

/* Not every file system has files without a name. */
static bool create(struct destination *destination, struct bt_error *error)
{
	const char *path = destination->output.path;
	char folder[PATH_MAX + 1];

	snprintf(folder, sizeof(folder), "%.*s.", (int)(base_name(path) - path), path);
	destination->fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, ANYONE);
	if (destination->fd >= 0)
		return true;
	if (!name_draft(destination, error))
		return false;
	destination->fd =
		open(destination->output.draft, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, ANYONE);
	return destination->fd >= 0 || fail(destination, error);
}

static bool begin(struct destination *destination, bool in_debugger, struct bt_error *error)
{
	struct stat earlier;
	const bool exists = !stat(destination->path, &earlier);

	/* /dev/stdout can lead to a regular file, which must not be replaced under its shell. */
	destination->is_stream =
		exists && (!S_ISREG(earlier.st_mode) || !strcmp(destination->path, "/dev/stdout") ||
			   starts_with(destination->path, "/dev/fd/"));
	if (destination->is_stream) {
		destination->fd = open(destination->path,
				       O_WRONLY | O_CLOEXEC | (in_debugger ? O_NONBLOCK : 0));
		return (destination->fd >= 0 && !fcntl(destination->fd, F_SETFL, O_APPEND)) ||
		       fail(destination, error);
	}
	if (!spares_input(destination, error) ||
	    !atomic_file_init(&destination->output, destination->path, error) ||
	    !create(destination, error))
		return false;
	if (exists)
		fchmod(destination->fd, earlier.st_mode & ANYONE);
	return true;
}

struct destination *destination_open(const char *path, const struct bt_recording *recording,
				     bool in_debugger, struct bt_error *error)
{
	struct destination *destination = malloc(sizeof(*destination));

	if (!destination) {
		bt_fail_no_memory(error);
		return NULL;
	}
	*destination = (struct destination){ path, recording, .fd = -1 };
	if (begin(destination, in_debugger, error))
		return destination;
	destination_close(destination);
	return NULL;
}

bool destination_write(struct destination *destination, const char *bytes, size_t size,
		       struct bt_error *error)
{
	while (size) {
		const ssize_t written = write(destination->fd, bytes, size);

		if (written < 0 && errno != EINTR)
			return fail(destination, error);
		bytes += MAX(written, 0);
		size -= (size_t)MAX(written, 0);
	}
	return true;
}

static bool link_draft(struct destination *destination, struct bt_error *error)
{
	char own[32];

	snprintf(own, sizeof(own), "/proc/self/fd/%d", destination->fd);
	return name_draft(destination, error) &&
	       (!linkat(AT_FDCWD, own, AT_FDCWD, destination->output.draft, AT_SYMLINK_FOLLOW) ||
		fail(destination, error));
}

bool destination_keep(struct destination *destination, struct bt_error *error)
{
	const int fd = destination->fd;

	if (destination->is_stream)
		return true;
	/* Binaries are looked for during the work, so more of them are known by now. */
	if (!spares_input(destination, error) ||
	    (!*destination->output.draft && !link_draft(destination, error)))
		return false;
	/* A network file system reports a full disk only now. */
	destination->fd = -1;
	return (!close(fd) || fail(destination, error)) &&
	       atomic_file_keep(&destination->output, error);
}

void destination_close(struct destination *destination)
{
	if (!destination)
		return;
	close_descriptor(&destination->fd);
	atomic_file_discard(&destination->output);
	free(destination);
}
