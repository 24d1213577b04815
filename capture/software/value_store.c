#include "capture/software/value_store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <zstd.h>

#include <support/map.h>
#include <support/util.h>
#include <support/value_image.h>
#include <support/vec.h>

#include "capture/common/image_walk.h"

enum {
	COMPRESSION_LEVEL = 1
};

/*
 * An image in a mapping of its own, since the spool maps its files anew whenever it is collected.
 */
struct mapped_image {
	void *data;
	size_t size;
	struct bt_value_source source;
};

struct image_packer {
	ZSTD_CCtx *context;
	VEC(uint8_t) extents;
	bool lacks_memory;
	int memory; /* the files of a stopped process */
	int pagemap;
};

static int open_proc_file(pid_t pid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

static bool read_whole(int fd, uint64_t offset, void *bytes, size_t size)
{
	return pread(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

/* A pid can have been used again, by a process that is not the recorder. */
static bool is_stopped_recorder(int memory, const struct spool *spool, pid_t pid)
{
	struct value_root root;

	return read_whole(memory, spool->header->values.root, &root, sizeof(root)) &&
	       root.magic == VALUE_ROOT_MAGIC && root.pid == (uint32_t)pid &&
	       root.flags & ROOT_IS_STOPPED;
}

/*
 * Returns a descriptor of the memory of a stopped process, or -1 with errno set. Once the first
 * thread has ended, only the other threads show the memory.
 */
static int open_memory(const struct spool *spool, pid_t pid, pid_t *tid)
{
	int problem = ESRCH;

	for (size_t i = 0; i < spool->entry_count; i++) {
		const struct spool_entry *entry = spool->entries[i];
		int memory;

		if (entry->kind != SPOOL_START || entry->task.pid != (uint32_t)pid)
			continue;
		*tid = (pid_t)entry->task.tid;
		memory = open_proc_file(*tid, "mem");
		if (memory < 0 && errno != ENOENT)
			problem = errno;
		if (memory >= 0 && is_stopped_recorder(memory, spool, pid))
			return memory;
		close_descriptor(&memory);
	}
	errno = problem;
	return -1;
}

static bool read_process(void *context, uint64_t address, void *bytes, size_t size)
{
	return read_whole((int)(intptr_t)context, address, bytes, size);
}

static void close_process(void *context)
{
	close((int)(intptr_t)context);
}

static bool is_image(const struct spool *spool, const struct spool_entry *entry)
{
	return entry->kind == SPOOL_IMAGE && entry->image.offset % SPOOL_PAGE == 0 &&
	       entry->image.offset <= spool->trace.size &&
	       entry->image.size <= spool->trace.size - entry->image.offset &&
	       entry->image.size >= sizeof(struct value_image);
}

static bool read_mapped(void *context, uint64_t address, void *bytes, size_t size)
{
	const struct mapped_image *image = context;

	return image->source.read(image->source.context, address, bytes, size);
}

static void close_mapped(void *context)
{
	struct mapped_image *image = context;

	if (image->source.context)
		image->source.close(image->source.context);
	if (image->data != MAP_FAILED)
		munmap(image->data, image->size);
	free(image);
}

static bool open_image(const struct spool *spool, struct spool_image place,
		       struct bt_value_source *source, struct bt_error *error)
{
	struct mapped_image *image = calloc(1, sizeof(*image));
	struct bt_value_source inner;

	if (!image)
		return bt_fail_no_memory(error);
	image->size = place.size;
	image->data =
		mmap(NULL, place.size, PROT_READ, MAP_SHARED, spool->trace_fd, (off_t)place.offset);
	if (image->data == MAP_FAILED
		    ? !bt_fail_os(error, errno, "cannot read the values")
		    : !value_image_open(image->data, image->size, &inner, error)) {
		close_mapped(image);
		return false;
	}
	image->source = inner;
	*source = (struct bt_value_source){ inner.root, read_mapped, close_mapped, image };
	return true;
}

bool value_store_open(const struct spool *spool, pid_t pid, struct bt_value_source *source,
		      struct bt_error *error)
{
	pid_t tid;
	const int memory = open_memory(spool, pid, &tid);
	const int problem = errno;

	if (memory >= 0) {
		*source = (struct bt_value_source){ spool->header->values.root, read_process,
						    close_process, (void *)(intptr_t)memory };
		return true;
	}
	for (size_t i = spool->entry_count; i--;)
		if (is_image(spool, spool->entries[i]) &&
		    spool->entries[i]->task.pid == (uint32_t)pid)
			return open_image(spool, spool->entries[i]->image, source, error);
	if (problem != ESRCH)
		return bt_fail_os(error, problem, "cannot read the values of process %d", pid);
	return bt_fail(
		error,
		"process %d has no values: it is running, or was killed before it could leave "
		"them",
		pid);
}

static bool is_zero(const uint8_t *bytes, size_t size)
{
	return !bytes[0] && !memcmp(bytes, bytes + 1, size - 1);
}

static bool pack_extent(void *context, uint64_t address, const void *bytes, uint64_t size)
{
	struct image_packer *packer = context;
	struct value_extent extent = { address, size, ENCODING_ZEROS, 0 };
	const size_t room = bytes && size && !is_zero(bytes, size) ? ZSTD_compressBound(size) : 0;
	uint8_t *end;

	packer->lacks_memory |= !vec_reserve(&packer->extents, sizeof(extent) + room);
	if (packer->lacks_memory)
		return false;
	end = packer->extents.items + packer->extents.count;
	if (room) {
		const size_t packed = ZSTD_compressCCtx(packer->context, end + sizeof(extent), room,
							bytes, size, COMPRESSION_LEVEL);

		/* With room for the worst case, only an allocation can fail. */
		packer->lacks_memory = ZSTD_isError(packed);
		extent.encoding = ENCODING_ZSTD;
		extent.data_size = packer->lacks_memory ? 0 : (uint32_t)packed;
	}
	memcpy(end, &extent, sizeof(extent));
	packer->extents.count += sizeof(extent) + extent.data_size;
	return !packer->lacks_memory;
}

static bool pack_image(struct image_packer *packer, const struct spool *spool,
		       struct spool_image place)
{
	const char *next = spool->trace.data + place.offset + sizeof(struct value_image);
	const char *end = spool->trace.data + place.offset + place.size;
	struct value_extent extent;

	for (; (size_t)(end - next) >= sizeof(extent); next += extent.data_size) {
		memcpy(&extent, next, sizeof(extent));
		next += sizeof(extent);
		if (extent.data_size > (size_t)(end - next) ||
		    !pack_extent(packer, extent.address, extent.data_size ? next : NULL,
				 extent.data_size ? extent.data_size : extent.size))
			return false;
	}
	return true;
}

static bool read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
	return read_whole(((const struct image_packer *)context)->memory, address, bytes, size);
}

static bool read_pagemap(void *context, uint64_t offset, void *bytes, size_t size)
{
	return read_whole(((const struct image_packer *)context)->pagemap, offset, bytes, size);
}

/* Returns false if the process is not stopped in the debugger, too. */
static bool pack_process(struct image_packer *packer, const struct spool *spool, pid_t pid)
{
	pid_t tid;
	AUTO_CLOSE const int memory = open_memory(spool, pid, &tid);
	AUTO_CLOSE const int pagemap = memory < 0 ? -1 : open_proc_file(tid, "pagemap");
	struct image_walk *walk = memory < 0 ? NULL : malloc(sizeof(*walk));
	bool is_packed;

	packer->lacks_memory |= memory >= 0 && !walk;
	if (!walk)
		return false;
	packer->memory = memory;
	packer->pagemap = pagemap;
	walk->read = read_memory;
	walk->read_pagemap = read_pagemap;
	walk->put = pack_extent;
	walk->context = packer;
	is_packed = image_walk_process(walk, spool->header->values.root);
	free(walk);
	return is_packed;
}

static bool write_packed(const struct image_packer *packer, const struct spool *spool, uint32_t pid,
			 struct bt_writer *writer, struct bt_error *error)
{
	struct value_image header = { .magic = VALUE_IMAGE_MAGIC,
				      .version = VALUE_FORMAT_VERSION,
				      .pid = pid,
				      .root = spool->header->values.root,
				      .size = packer->extents.count };

	value_image_seal(&header, packer->extents.items);
	return bt_writer_add_feature(writer, BT_PERF_FEATURE_VALUES, &header, sizeof(header),
				     error) &&
	       bt_writer_add_feature(writer, BT_PERF_FEATURE_VALUES, packer->extents.items,
				     packer->extents.count, error);
}

bool value_store_write(const struct spool *spool, struct bt_writer *writer, struct bt_error *error)
{
	struct image_packer packer = { 0 };
	struct map seen = { 0 };
	bool ok = true;

	if (!spool->header->values.log_bytes)
		return true;
	packer.context = ZSTD_createCCtx();
	packer.lacks_memory = !packer.context;
	/* A process's image is newer than the start of its threads, so the image is met first. */
	for (size_t i = spool->entry_count; ok && !packer.lacks_memory && i--;) {
		const struct spool_entry *entry = spool->entries[i];
		const uint32_t pid = entry->task.pid;
		const bool may_be_stopped = entry->kind == SPOOL_START && spool->header->debugger;

		if ((!is_image(spool, entry) && !may_be_stopped) || map_get(&seen, pid, 0))
			continue;
		packer.extents.count = 0;
		packer.lacks_memory = !map_put(&seen, pid, 0, 1);
		if (may_be_stopped ? pack_process(&packer, spool, (pid_t)pid)
				   : pack_image(&packer, spool, entry->image))
			ok = write_packed(&packer, spool, pid, writer, error);
	}
	map_free(&seen);
	vec_free(&packer.extents);
	ZSTD_freeCCtx(packer.context);
	return ok && (!packer.lacks_memory || bt_fail_no_memory(error));
}
