/* Finds, on this machine, the files that a recording names. */
#ifndef DECODER_IMAGE_FINDER_H
#define DECODER_IMAGE_FINDER_H

#include "decoder/base/arena.h"
#include "decoder/image/debuginfod.h"

#include <stdatomic.h>

struct finder {
	const char *symfs; /* or NULL */
	struct arena arena;
	struct downloader downloader;
	atomic_bool out_of_memory; /* a search may have missed a file; never cleared */
	bool listed;
	VEC(struct listed_file {
		const char *path;
		bool id_read;
		struct build_id id;
	}) files; /* everything under symfs, once it is needed */
};

struct file_range {
	uint64_t offset;
	uint64_t size;
};

/* True for the kernel's names of memory that no file backs, such as //anon and [heap]. */
bool finder_names_memory(const char *path);

/* False for those, and for names such as [vdso]. */
bool finder_names_file(const char *path);

/* Where a file that is no binary lies: under symfs, else at its path. NULL if nowhere. */
const char *finder_locate(struct finder *finder, const char *path);

/* A file that perf has cached for a build id, or NULL. */
const char *finder_cached(struct finder *finder, const struct build_id *id, const char *leaf);

/*
 * Opens the binary that was recorded at `path`, and returns where it is. A file
 * whose build id differs from `id` is refused; without an id, one whose code
 * does not lie where `mapped` says, if that is given. NULL says why in `problem`.
 */
const char *finder_open(struct finder *finder, const char *path, const struct build_id *id,
			const struct file_range *mapped, struct elf_file *file,
			struct bt_error *problem);

/* Opens a debug file that has `section`, for a binary that lies at `path`, and returns where. */
const char *finder_open_debug(struct finder *finder, const struct elf_file *binary,
			      const char *path, const char *section, struct elf_file *debug);

void finder_free(struct finder *finder);

#endif
