/* Finds, on this machine, the files that a recording names. */
#ifndef DECODER_IMAGE_FINDER_H
#define DECODER_IMAGE_FINDER_H

#include "decoder/base/arena.h"
#include "decoder/image/elf_file.h"

struct finder {
	const char *symfs; /* or NULL */
	struct arena arena;
	bool listed;
	VEC(struct listed_file {
		const char *path;
		bool id_read;
		struct build_id id;
	}) files; /* everything under symfs, once it is needed */
};

/*
 * Opens the binary that was recorded at `path`, and returns where it is. A file
 * whose build id differs from `id` is refused. NULL says why in `problem`.
 */
const char *finder_open(struct finder *finder, const char *path, const struct build_id *id,
			struct elf_file *file, struct bt_error *problem);

/* Opens the separate debug information of a binary that lies at `path`, and returns where. */
const char *finder_open_debug(struct finder *finder, const struct elf_file *binary,
			      const char *path, struct elf_file *debug);

void finder_free(struct finder *finder);

#endif
