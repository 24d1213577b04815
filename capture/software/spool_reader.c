#include "capture/software/spool_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <support/util.h>

static bool spool_failed(int problem, struct bt_error *error)
{
	return bt_fail_os(error, problem, "cannot use the recorder's temporary files");
}

static bool create_file(int *fd, int flags, const struct atomic_file *output,
			struct bt_error *error)
{
	*fd = output ? atomic_file_scratch(output, error)
		     : memfd_create("btplug-spool", MFD_CLOEXEC);
	if (*fd < 0)
		return !output && spool_failed(errno, error);
	return fcntl(*fd, F_SETFL, flags) == 0 || spool_failed(errno, error);
}

bool spool_create(struct spool *spool, const struct atomic_file *output, struct bt_error *error)
{
	struct rlimit limit;
	void *header;
	int problem;

	*spool = (struct spool){ .trace_fd = -1, .journal_fd = -1, .log_fd = -1 };
	if (!create_file(&spool->trace_fd, 0, output, error) ||
	    !create_file(&spool->journal_fd, O_APPEND, output, error) ||
	    !create_file(&spool->log_fd, O_APPEND, output, error))
		return false;
	problem = posix_fallocate(spool->trace_fd, 0, SPOOL_PAGE);
	if (problem)
		return spool_failed(problem, error);
	header = mmap(NULL, SPOOL_PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, spool->trace_fd, 0);
	if (header == MAP_FAILED)
		return spool_failed(errno, error);
	spool->header = header;
	spool->header->end = SPOOL_PAGE;
	spool->header->file_size_limit =
		getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
	return true;
}

static void release(int fd, struct spool_view view)
{
	if (view.data)
		munmap(view.data, view.size);
	if (fd >= 0)
		close(fd);
}

void spool_destroy(struct spool *spool)
{
	free(spool->entries);
	if (spool->header)
		munmap(spool->header, SPOOL_PAGE);
	release(spool->trace_fd, spool->trace);
	release(spool->journal_fd, spool->journal);
	release(spool->log_fd, spool->log);
}

static bool view_file(int fd, struct spool_view *view, struct bt_error *error)
{
	struct stat status;
	void *data;

	if (fstat(fd, &status) != 0)
		return spool_failed(errno, error);
	/* A shared mapping already shows what has been written within its size. */
	if (status.st_size == 0 || (size_t)status.st_size == view->size)
		return true;
	data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, fd, 0);
	if (data == MAP_FAILED)
		return spool_failed(errno, error);
	release(-1, *view);
	*view = (struct spool_view){ data, (size_t)status.st_size };
	return true;
}

/* Returns NULL at the end, and at an entry that a full disk or a kill has cut short. */
static const struct spool_entry *entry_at(struct spool_view journal, size_t offset)
{
	const struct spool_entry *entry;

	if (journal.size - offset <= sizeof(*entry))
		return NULL;
	entry = (const struct spool_entry *)(journal.data + offset);
	if (entry->size <= sizeof(*entry) || entry->size > journal.size - offset ||
	    entry->size % sizeof(uint64_t) != 0 || journal.data[offset + entry->size - 1] != '\0')
		return NULL;
	return entry;
}

static int compare_times(const void *left, const void *right)
{
	return COMPARE((*(const struct spool_entry *const *)left)->time,
		       (*(const struct spool_entry *const *)right)->time);
}

/* Maps the trace and the log, and makes room for `count` entries. */
static bool begin_collecting(struct spool *spool, size_t count, struct bt_error *error)
{
	spool->entry_count = 0;
	if (!view_file(spool->trace_fd, &spool->trace, error) ||
	    !view_file(spool->log_fd, &spool->log, error))
		return false;
	free(spool->entries);
	spool->entries = calloc(count + 1, sizeof(*spool->entries));
	return spool->entries || bt_fail_no_memory(error);
}

bool spool_collect(struct spool *spool, struct bt_error *error)
{
	const struct spool_entry *entry;

	spool->entry_count = 0;
	/* The journal is read first, because a chunk is written before the entry that names it. */
	if (!view_file(spool->journal_fd, &spool->journal, error) ||
	    !begin_collecting(spool, spool->journal.size / sizeof(*entry), error))
		return false;
	for (size_t offset = 0; (entry = entry_at(spool->journal, offset)); offset += entry->size)
		spool->entries[spool->entry_count++] = entry;
	qsort(spool->entries, spool->entry_count, sizeof(*spool->entries), compare_times);
	return true;
}

bool spool_collect_entries(struct spool *spool, struct spool_entry *const *entries, size_t count,
			   struct bt_error *error)
{
	if (!begin_collecting(spool, count, error))
		return false;
	for (size_t i = 0; i < count; i++)
		spool->entries[spool->entry_count++] = entries[i];
	qsort(spool->entries, spool->entry_count, sizeof(*spool->entries), compare_times);
	return true;
}

const uint8_t *spool_packets(const struct spool *spool, const struct spool_entry *entry,
			     uint64_t *size)
{
	const struct spool_chunk *chunk;
	size_t last = spool->trace.size - sizeof(*chunk);

	/* Reading a hole through the mapping would fill it again. */
	if (entry->chunk_offset > last || pread(spool->trace_fd, size, sizeof(*size),
						(off_t)entry->chunk_offset) != sizeof(*size))
		return NULL;
	chunk = (const struct spool_chunk *)(spool->trace.data + entry->chunk_offset);
	return *size <= last - entry->chunk_offset ? chunk->packets : NULL;
}
