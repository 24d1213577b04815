#include "capture/common/build_id_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>

#include <support/util.h>

#include "capture/common/records.h"

enum {
	MAX_ID_TEXT = 2 * BT_PERF_BUILD_ID_MAX + 1,
	MAX_CACHE_PATH = 2 * PATH_MAX + 2 * MAX_ID_TEXT,
};

/* Makes the folders that lead to `path`. A failure shows when the file is created. */
static void make_parents(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}
}

/* The copy gets its name only when it is whole, since another btplug may be reading the cache. */
static bool copy_file(const char *path, const char *copy, mode_t mode)
{
	AUTO_CLOSE const int from = open(path, O_RDONLY | O_CLOEXEC);
	char draft[MAX_CACHE_PATH + sizeof(".XXXXXX")];
	ssize_t sent = 1;
	int to, problem;

	snprintf(draft, sizeof(draft), "%s.XXXXXX", copy);
	to = from < 0 ? -1 : mkostemp(draft, O_CLOEXEC);
	if (to < 0)
		return false;
	while (sent > 0)
		sent = sendfile(to, from, NULL, 1 << 30);
	fchmod(to, mode & 0755);
	if (close(to) == 0 && sent == 0 && rename(draft, copy) == 0)
		return true;
	problem = errno;
	unlink(draft);
	errno = problem;
	return false;
}

/*
 * A hard link takes no room, but `cp new old` would change the cached file too. So only the
 * system's files are linked, which package managers replace by renaming.
 */
static bool store(const char *path, const char *copy, mode_t mode)
{
	const bool is_packaged = starts_with(path, "/usr/") && !starts_with(path, "/usr/local/");

	return access(copy, F_OK) == 0 || (is_packaged && link(path, copy) == 0) ||
	       copy_file(path, copy, mode);
}

/* perf's layout: PATH/ID/elf is the file, and .build-id/ID, split after two digits, links there. */
bool build_id_cache_add(const char *path, const struct file_build_id *id, struct bt_error *error)
{
	const char *chosen = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
	char root[PATH_MAX], text[MAX_ID_TEXT] = "", entry[MAX_CACHE_PATH], name[MAX_CACHE_PATH];
	struct file_build_id current;
	struct stat status;

	if ((!chosen && !home) || stat(path, &status) != 0)
		return true;
	snprintf(root, sizeof(root), "%s%s", chosen ? chosen : home, chosen ? "" : "/.debug");
	for (size_t i = 0; i < MIN(id->size, sizeof(id->bytes)); i++)
		snprintf(text + 2 * i, 3, "%02x", id->bytes[i]);
	snprintf(name, sizeof(name), "%s/.build-id/%.2s/%s/elf", root, text, text + 2);
	if (access(name, F_OK) == 0)
		return true;
	current = record_build_id_of_file(path, status.st_ino);
	if (memcmp(&current, id, sizeof(current)) != 0)
		return true;
	snprintf(name, sizeof(name), "%s%s/%s/elf", root, path, text);
	make_parents(name);
	if (store(path, name, status.st_mode)) {
		snprintf(entry, sizeof(entry), "%s/.build-id/%.2s/%s", root, text, text + 2);
		snprintf(name, sizeof(name), "../..%s/%s", path, text);
		make_parents(entry);
		unlink(entry); /* a link to a folder that has no binary */
		if (symlink(name, entry) == 0 || errno == EEXIST)
			return true;
	}
	return bt_fail_os(error, errno, "cannot copy %s to the build-id cache in %s", path, root);
}
