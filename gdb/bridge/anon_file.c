#include "gdb/bridge/anon_file.h"

#include <support/util.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

/*
 * Binds `socket` to a temporary name, or makes a FIFO if `socket` is -1. Opens the node with
 * O_PATH and removes the name again.
 */
static int create_node_in(const char *folder, int socket)
{
	struct sockaddr_un name = { .sun_family = AF_UNIX };
	char *path = name.sun_path;
	const size_t room = sizeof(name.sun_path) - sizeof("/node");
	const size_t length = (size_t)snprintf(path, room, "%s/btplug.XXXXXX", folder);
	int fd = -1;

	errno = ENAMETOOLONG;
	if (length >= room || !mkdtemp(path))
		return -1;
	memcpy(path + length, "/node", sizeof("/node"));
	if (!(socket < 0 ? mkfifo(path, 0600) : bind(socket, &name, sizeof(name))))
		fd = open(path, O_PATH | O_CLOEXEC);
	unlink(path);
	path[length] = '\0';
	rmdir(path);
	return fd;
}

int anon_socket_bind(int socket)
{
	const char *const folders[] = { getenv("TMPDIR"), "/tmp", "/dev/shm" };
	int fd = -1;

	for (size_t i = 0; fd < 0 && i < ARRAY_SIZE(folders); i++)
		if (folders[i] && *folders[i])
			fd = create_node_in(folders[i], socket);
	return fd;
}

int anon_fifo(void)
{
	return anon_socket_bind(-1);
}

bool anon_file_replace(int fd, struct text *text)
{
	AUTO_CLOSE const int fresh = memfd_create("btplug-script", MFD_CLOEXEC);

	return !text->failed &&
	       write(fresh, text->bytes.items, text->bytes.count) == (ssize_t)text->bytes.count &&
	       dup3(fresh, fd, O_CLOEXEC) == fd;
}
