#include "decoder/image/files/finder.h"

#include <support/util.h>

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <zlib.h>

enum {
	MAX_LISTED_FILES = 200000,
	TEXT_TEST_SIZE = 1024,
};

struct search {
	struct finder *finder;
	const struct build_id *id;
	/* The section that a debug file must have; NULL when seeking a binary. */
	const char *section;
	struct elf_file *file;
	const char *found;
	struct bt_error *problem;        /* why the first refused file was refused */
	const GElf_Word *checksum;       /* identifies a debug file if there is no build id */
	const struct file_range *mapped; /* checks a binary if there is no build id */
	const struct companion *companion;
};

static void note_error(struct finder *finder, const struct bt_error *error)
{
	if (bt_error_code_of(error) == BT_ERROR_NO_MEMORY)
		finder->out_of_memory = true;
}

/* Returns a string that was just allocated, and notes the failure if it is NULL. */
static char *allocated(struct finder *finder, char *text)
{
	if (!text)
		finder->out_of_memory = true;
	return text;
}

static char *copy_path(struct finder *finder, const char *path)
{
	return allocated(finder, arena_printf(&finder->arena, "%s", path));
}

/* A file that does not open is only a wrong guess, unless the cause is a failed allocation. */
static bool open_candidate(struct finder *finder, struct elf_file *file, const char *path)
{
	struct bt_error error;

	if (elf_file_open(file, path, &error))
		return true;
	note_error(finder, &error);
	return false;
}

static bool suits(const struct search *search, const char *path)
{
	const struct elf_file *file = search->file;
	GElf_Shdr header;

	if (search->id->size && !build_id_equal(search->id, &file->id)) {
		if (!*search->problem->message)
			bt_fail(search->problem, "%s has build id %s, not the recorded %s", path,
				file->id.size ? build_id_text(&file->id).hex : "none",
				build_id_text(search->id).hex);
		return false;
	}
	if (search->mapped &&
	    !elf_file_could_map(file, search->mapped->offset, search->mapped->size)) {
		if (!*search->problem->message)
			bt_fail(search->problem,
				"%s is another build: its code is not where the recording mapped it",
				path);
		return false;
	}
	if (search->checksum && crc32_z(0, file->file.data, file->file.size) != *search->checksum)
		return false;
	if (search->companion)
		return search->companion->take(search->companion->context, file);
	return search->section ? elf_file_section(file, search->section, &header) != NULL
			       : elf_file_has_code(file);
}

__attribute__((format(printf, 2, 3))) static void try(struct search *search, const char *format,
						      ...)
{
	char path[PATH_MAX];
	const char *copy;
	va_list arguments;

	if (search->found)
		return;
	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	if (!open_candidate(search->finder, search->file, path))
		return;
	/* The path is copied first, since a companion that has been taken must stay open. */
	copy = copy_path(search->finder, path);
	if (copy && suits(search, path))
		search->found = copy;
	if (!search->found)
		elf_file_close(search->file);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Returns false on allocation failure. A folder that cannot be read is skipped. */
static bool list_tree(struct finder *finder, FTS *tree)
{
	while (finder->files.count < MAX_LISTED_FILES) {
		const FTSENT *entry = (errno = 0, fts_read(tree));
		struct listed_file file = { 0 };

		if (!entry)
			return errno != ENOMEM;
		if (entry->fts_errno == ENOMEM)
			return false;
		if (entry->fts_info != FTS_F && entry->fts_info != FTS_SL)
			continue;
		file.path = copy_path(finder, entry->fts_path);
		if (!file.path || !vec_push(&finder->files, file))
			return false;
	}
	return true;
}

static void list_symfs(struct finder *finder)
{
	const int options = FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_XDEV;
	char *const roots[] = { copy_path(finder, finder->symfs), NULL };
	FTS *tree = roots[0] ? fts_open(roots, options, by_name) : NULL;

	finder->listed = true;
	if (tree ? !list_tree(finder, tree) : errno == ENOMEM)
		finder->out_of_memory = true;
	if (tree)
		fts_close(tree);
}

static const struct build_id *listed_id(struct finder *finder, struct listed_file *listed)
{
	struct elf_file file;

	if (!listed->id_read && open_candidate(finder, &file, listed->path)) {
		listed->id = file.id;
		elf_file_close(&file);
	}
	listed->id_read = true;
	return &listed->id;
}

/* A copy of the memfd "memfd:NAME" may be called either that or NAME. */
static bool has_name(const struct listed_file *listed, const char *name)
{
	const char *own = base_name(listed->path);

	return !strcmp(own, name) ||
	       (starts_with(name, "memfd:") && !strcmp(own, name + strlen("memfd:")));
}

/* Tries files by name first. That is cheap, and a wrong build id is still refused. */
static void try_under_symfs(struct search *search, const char *name)
{
	struct finder *finder = search->finder;

	if (search->found || !finder->symfs)
		return;
	if (!finder->listed)
		list_symfs(finder);
	vec_each(listed, &finder->files)
		if (name && has_name(listed, name))
			try(search, "%s", listed->path);
	vec_each(listed, &finder->files)
		if (!search->found && search->id->size &&
		    build_id_equal(listed_id(finder, listed), search->id))
			try(search, "%s", listed->path);
}

bool finder_names_memory(const char *path)
{
	static const char *const starts[] = { "//anon", "/anon_hugepage", "/dev/zero", "/SYSV",
					      "[anon",  "[heap]",         "[stack" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (starts_with(path, starts[i]))
			return true;
	return false;
}

bool finder_names_file(const char *path)
{
	return *path != '[' && !finder_names_memory(path);
}

const char *finder_locate(struct finder *finder, const char *path)
{
	if (finder->symfs && !finder->listed)
		list_symfs(finder);
	vec_each(listed, &finder->files)
		if (!strcmp(base_name(listed->path), base_name(path)))
			return listed->path;
	return is_regular_file(path) ? copy_path(finder, path) : NULL;
}

const char *finder_cached(struct finder *finder, const struct build_id *id, const char *leaf)
{
	const struct build_id_text text = build_id_text(id);
	const char *cache = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
	const char *path;

	if (!id->size || (!cache && !home))
		return NULL;
	path = allocated(finder, arena_printf(&finder->arena, "%s%s/.build-id/%.2s/%s/%s",
					      cache ? cache : home, cache ? "" : "/.debug",
					      text.hex, text.hex + 2, leaf));

	return path && is_regular_file(path) ? path : NULL;
}

static void try_perf_cache(struct search *search, const char *leaf)
{
	const char *path = search->found ? NULL : finder_cached(search->finder, search->id, leaf);

	if (path)
		try(search, "%s", path);
}

/*
 * Tries the place where distributions install debug files. A kernel's debug file has its code too.
 */
static void try_debug_package(struct search *search)
{
	const struct build_id_text id = build_id_text(search->id);

	if (search->id->size)
		try(search, "/usr/lib/debug/.build-id/%.2s/%s.debug", id.hex, id.hex + 2);
}

/* The cache can be read without libdebuginfod or a server. */
static void try_debuginfod_cache(struct search *search, const char *leaf)
{
	const char *own = getenv("DEBUGINFOD_CACHE_PATH"), *caches = getenv("XDG_CACHE_HOME"),
		   *home = getenv("HOME");
	const char *folder = own ? "" : caches ? "/debuginfod_client" : "/.cache/debuginfod_client";
	const char *root = own ? own : caches ? caches : home;

	if (search->id->size && root)
		try(search, "%s%s/%s/%s", root, folder, build_id_text(search->id).hex, leaf);
}

static void try_download(struct search *search, enum download_kind kind)
{
	char *path = search->found ? NULL : download(&search->finder->downloader, search->id, kind);

	if (path)
		try(search, "%s", path);
	free(path);
	note_error(search->finder, &search->finder->downloader.failure);
}

/* Returns a temporary file with a copy of this process's vDSO, or -1. */
static int copy_own_vdso(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	const size_t size =
		header ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : 0;
	struct bt_error ignored;
	const int fd = size ? temporary_file(&ignored) : -1;

	if (fd < 0 || temporary_write(fd, header, size, &ignored))
		return fd;
	close(fd);
	return -1;
}

struct build_id finder_own_vdso_id(struct finder *finder)
{
	AUTO_CLOSE const int fd = finder->own_vdso_id.size ? -1 : copy_own_vdso();
	struct elf_file file;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (fd >= 0 && open_candidate(finder, &file, path)) {
		finder->own_vdso_id = file.id;
		elf_file_close(&file);
	}
	return finder->own_vdso_id;
}

/* The running kernel may be the recorded kernel, and then this process has the same vDSO. */
static void try_own_vdso(struct search *search)
{
	AUTO_CLOSE const int fd = search->found || !search->id->size ? -1 : copy_own_vdso();

	if (fd < 0)
		return;
	try(search, "/proc/self/fd/%d", fd);
	if (search->found)
		search->found = "[vdso]";
	else
		bt_fail(search->problem,
			"it belongs to another kernel, and is not in perf's build-id cache");
}

/* Copies a path without the kernel's mark for a deleted file. Returns whether it had the mark. */
static bool strip_deleted(const char *path, char undeleted[PATH_MAX])
{
	const char *mark = strstr(path, " (deleted)");

	snprintf(undeleted, PATH_MAX, "%.*s", mark ? (int)(mark - path) : PATH_MAX - 1, path);
	return mark;
}

const char *finder_open(struct finder *finder, const char *path, const struct build_id *id,
			const struct file_range *mapped, struct elf_file *file,
			struct bt_error *problem)
{
	struct search search = { finder, id, .file = file, .problem = problem,
				 .mapped = id->size ? NULL : mapped };
	const struct build_id unpadded = build_id_unpadded(id);
	const bool is_file = finder_names_file(path);
	char undeleted[PATH_MAX];
	const bool is_deleted = strip_deleted(path, undeleted);

	*problem->message = '\0';
	if (finder->symfs && is_file)
		try(&search, "%s/%s", finder->symfs, undeleted + (*path == '/'));
	try_under_symfs(&search, is_file ? base_name(undeleted) : NULL);
	/*
	 * With a symfs or a deleted file, the recorded path is trusted only if a build id confirms
	 * it.
	 */
	if (is_file && (id->size || (!finder->symfs && !is_deleted)))
		try(&search, "%s", undeleted);
	try_perf_cache(&search, strcmp(path, "[vdso]") ? "elf" : "vdso");
	/* Only old perf's own cache uses the padded id in its paths. */
	search.id = &unpadded;
	try_perf_cache(&search, "elf");
	if (!is_file)
		try_debug_package(&search);
	try_debuginfod_cache(&search, "executable");
	if (!strcmp(path, "[vdso]"))
		try_own_vdso(&search);
	try_download(&search, DOWNLOAD_EXECUTABLE);
	if (!search.found && !*problem->message)
		bt_fail(problem, "%s",
			!is_file                  ? "its code is not in a file"
			: access(undeleted, F_OK) ? "not found"
			: id->size
				? "not an executable"
				: "no build id was recorded, so the file at that path may be another build");
	if (!search.found && finder->files.count == MAX_LISTED_FILES)
		bt_fail(problem, "%s; the search under --symfs ended at its limit of 200,000 files",
			problem->message);
	if (!search.found && id->size && *finder->downloader.failure.message)
		bt_fail(problem, "%s; %s", problem->message, finder->downloader.failure.message);
	return search.found;
}

/* A script or a text can have taken the place of a binary. */
static bool could_be_code(const struct mapped_file *file, uint64_t offset)
{
	const struct reader bytes = file_reader(file);

	if (offset >= bytes.left || starts_as_elf(bytes))
		return false;
	for (size_t i = offset; i < MIN(bytes.left, offset + TEXT_TEST_SIZE); i++)
		if (!bytes.at[i] || bytes.at[i] > 0x7f)
			return true;
	return false;
}

/* Returns the only file under symfs that has a name, or NULL. */
static const char *only_file_named(struct finder *finder, const char *name)
{
	const char *found = NULL;

	if (!finder->listed)
		list_symfs(finder);
	vec_each(listed, &finder->files) {
		if (!has_name(listed, name))
			continue;
		if (found)
			return NULL;
		found = listed->path;
	}
	return found;
}

const char *finder_open_other(struct finder *finder, const char *path, uint64_t inode,
			      uint64_t offset, struct mapped_file *file)
{
	char undeleted[PATH_MAX], under_symfs[2 * PATH_MAX];
	const char *candidate = strip_deleted(path, undeleted) ? NULL : path;
	struct bt_error error;

	if (finder->symfs) {
		snprintf(under_symfs, sizeof(under_symfs), "%s/%s", finder->symfs,
			 undeleted + (*path == '/'));
		candidate = is_regular_file(under_symfs)
				    ? under_symfs
				    : only_file_named(finder, base_name(undeleted));
	}
	if (!candidate)
		return NULL;
	if (!file_map(file, candidate, &error)) {
		note_error(finder, &error);
		return NULL;
	}
	candidate = (finder->symfs || !inode || inode == file->status.st_ino) &&
				    could_be_code(file, offset)
			    ? copy_path(finder, candidate)
			    : NULL;
	if (!candidate)
		file_unmap(file);
	return candidate;
}

static void try_debug_link(struct search *search, const char *path, const char *link)
{
	const int folder = (int)(base_name(path) - path);

	if (!link)
		return;
	try(search, "%.*s%s", folder, path, link);
	try(search, "%.*s.debug/%s", folder, path, link);
	try(search, "/usr/lib/debug%.*s%s", folder, path, link);
}

const char *finder_open_debug(struct finder *finder, const struct elf_file *binary,
			      const char *path, const char *section, struct elf_file *debug)
{
	struct bt_error ignored = { "" };
	struct search search = { finder, &binary->id, section, debug, .problem = &ignored };
	GElf_Word checksum = 0;
	const char *link = dwelf_elf_gnu_debuglink(binary->elf, &checksum);

	search.checksum = binary->id.size ? NULL : &checksum;
	try_debug_package(&search);
	try_debug_link(&search, path, link);
	try_perf_cache(&search, "debug");
	try_perf_cache(&search, "elf"); /* an unstripped copy of the build may have been recorded */
	try_debuginfod_cache(&search, "debuginfo");
	try_under_symfs(&search, link);
	try_download(&search, DOWNLOAD_DEBUG_FILE);
	return search.found;
}

const char *finder_open_debug_of_copy(struct finder *finder, const struct elf_file *binary,
				      const char *other_path, const char *section,
				      struct elf_file *debug)
{
	struct bt_error ignored = { "" };
	struct search search = { finder, &binary->id, section, debug, .problem = &ignored };
	GElf_Word checksum;

	if (!binary->id.size || !finder_names_file(other_path))
		return NULL;
	try(&search, "%s", other_path);
	try_debug_link(&search, other_path, dwelf_elf_gnu_debuglink(binary->elf, &checksum));
	return search.found;
}

static void try_beside(struct search *search, const char *neighbour)
{
	const char *name = search->companion->name, *folder = search->companion->folder;
	const int length = (int)(base_name(neighbour) - neighbour);

	if (*name != '/' && folder && *folder != '/')
		try(search, "%.*s%s/%s", length, neighbour, folder, name);
	if (*name != '/' && name != base_name(name))
		try(search, "%.*s%s", length, neighbour, name);
	try(search, "%.*s%s", length, neighbour, base_name(name));
}

const char *finder_open_companion(struct finder *finder, const struct companion *companion,
				  struct elf_file *file)
{
	struct bt_error ignored = { "" };
	struct search search = { finder, &companion->id, .file = file, .problem = &ignored,
				 .companion = companion };
	char resolved[PATH_MAX];

	if (*companion->name == '/')
		try(&search, "%s", companion->name);
	else if (companion->folder)
		try(&search, "%s/%s", companion->folder, companion->name);
	for (size_t i = 0; i < MAX_NEIGHBOURS && !search.found; i++) {
		const char *neighbour = companion->neighbours[i];

		if (neighbour)
			try_beside(&search, neighbour);
		/* A debug file is often found by a link in .build-id, far from its companions. */
		if (neighbour && realpath(neighbour, resolved) && strcmp(resolved, neighbour) != 0)
			try_beside(&search, resolved);
	}
	try_debug_package(&search);
	try_debuginfod_cache(&search, "debuginfo");
	try_under_symfs(&search, base_name(companion->name));
	try_download(&search, DOWNLOAD_DEBUG_FILE);
	return search.found;
}

void finder_free(struct finder *finder)
{
	vec_free(&finder->files);
	arena_free(&finder->arena);
}
