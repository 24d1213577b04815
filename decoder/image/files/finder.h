/*
 * Finds the files that a recording names on this machine. docs/formats.md gives the search order.
 */
#ifndef DECODER_IMAGE_FILES_FINDER_H
#define DECODER_IMAGE_FILES_FINDER_H

#include "decoder/base/arena.h"
#include "decoder/image/files/debuginfod.h"

#include <stdatomic.h>

struct finder {
	const char *symfs; /* the --symfs folder, or NULL */
	struct arena arena;
	struct downloader downloader;
	atomic_bool out_of_memory;   /* a search may have missed a file; never cleared */
	struct build_id own_vdso_id; /* read on first use */
	bool listed;
	VEC(struct listed_file {
		const char *path;
		bool id_read;
		struct build_id id;
	}) files; /* every file under symfs, listed on first use */
};

struct file_range {
	uint64_t offset;
	uint64_t size;
};

/* Returns true for the kernel's names for anonymous memory, such as //anon and [heap]. */
bool finder_names_memory(const char *path);

/* Returns false for anonymous memory and for names in brackets, such as [vdso]. */
bool finder_names_file(const char *path);

/*
 * Finds a file that has no build id: by name under symfs, else at `path`. Returns NULL if absent.
 */
const char *finder_locate(struct finder *finder, const char *path);

/* Returns the path of the file `leaf` in perf's cache entry for a build id, or NULL. */
const char *finder_cached(struct finder *finder, const struct build_id *id, const char *leaf);

/*
 * Opens the binary that was recorded at `path`, and returns the path where it was found. A file
 * whose build id differs from `id` is refused. Without an id, a file is refused if its code does
 * not fit `mapped`, which may be NULL. On failure, returns NULL with the reason in `problem`.
 */
const char *finder_open(struct finder *finder, const char *path, const struct build_id *id,
			const struct file_range *mapped, struct elf_file *file,
			struct bt_error *problem);

/*
 * Opens a file that is not ELF, from which code was mapped at `offset`. Such a file has no build
 * id, so outside symfs it must have the recorded `inode`, unless that is 0. Returns its path or
 * NULL.
 */
const char *finder_open_other(struct finder *finder, const char *path, uint64_t inode,
			      uint64_t offset, struct mapped_file *file);

/*
 * Opens a debug file that has `section`, for the binary found at `path`. Returns its path or NULL.
 */
const char *finder_open_debug(struct finder *finder, const struct elf_file *binary,
			      const char *path, const char *section, struct elf_file *debug);

/*
 * Like finder_open_debug, but looks only at another path where the same build ran. The copy there
 * may be unstripped, or have its debug file beside it. Without a build id, this returns NULL.
 */
const char *finder_open_debug_of_copy(struct finder *finder, const struct elf_file *binary,
				      const char *other_path, const char *section,
				      struct elf_file *debug);

enum {
	MAX_NEIGHBOURS = 3
};

/* A file that debug information refers to by name: a .dwo, .dwp or dwz file. */
struct companion {
	const char *name;
	const char *folder; /* that a relative name starts from, if not a neighbour's; or NULL */
	struct build_id id; /* that the file must have; size 0 if there is none */
	/* The paths of the debug file and of the binary, as found and as recorded, or NULLs. */
	const char *const *neighbours;
	/* Returns true to accept a file, which then stays open. */
	bool (*take)(void *context, const struct elf_file *file);
	void *context;
};

/* Opens a companion file. Returns its path or NULL. */
const char *finder_open_companion(struct finder *finder, const struct companion *companion,
				  struct elf_file *file);

/* Returns the build id of this process's vDSO. Its size is 0 if there is none. */
struct build_id finder_own_vdso_id(struct finder *finder);

void finder_free(struct finder *finder);

#endif
