#include "capture/process_end.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <btplug/perfdata.h>
#include <support/util.h>

enum {
	COMMAND_SIZE = 512
};

/* One entry of the feature. A string in perf's form is its padded size and then its bytes. */
struct entry {
	struct bt_perf_process process;
	uint32_t command_size;
	char command[COMMAND_SIZE];
	uint32_t detail_size;
	char detail[8];
};

static struct entry describe(const struct capture *capture, const struct process *process)
{
	struct entry entry = { { .pid = process->pid,
				 .code = process->killed_by ? process->killed_by : process->status,
				 .end = process->killed_by ? BT_PROCESS_SIGNALED
							   : BT_PROCESS_EXITED },
			       sizeof(entry.command),
			       .detail_size = sizeof(entry.detail) };

	for (const char *const *word = capture->command; *word; word++) {
		const size_t length = strlen(entry.command);

		snprintf(entry.command + length, sizeof(entry.command) - length, "%s%s",
			 length ? " " : "", *word);
	}
	return entry;
}

static bool write_at(int fd, const void *data, size_t size, uint64_t offset)
{
	/* A short write sets no errno. */
	errno = ENOSPC;
	return pwrite(fd, data, size, (off_t)offset) == (ssize_t)size;
}

/*
 * The data is followed by a table with one section for each feature, and then by their contents.
 * `tail` is a copy of both. The contents move to make room for the marker of private features and
 * one more section.
 */
static bool append(int fd, const struct bt_perf_file_header *header, struct bt_perf_section *tail,
		   size_t tail_size, const struct entry *entry)
{
	const uint64_t start = header->data.offset + header->data.size;
	const struct {
		struct bt_perf_private_features marker;
		struct bt_perf_section section;
	} added = { { BT_PERF_PRIVATE_MAGIC, UINT64_C(1) << BT_PERF_FEATURE_PROCESSES % 64 },
		    { start + sizeof(added) + tail_size, sizeof(*entry) } };
	size_t count = 0;

	for (unsigned feature = 0; feature < BT_PERF_FEATURE_BITS; feature++)
		if (bt_perf_has_feature(header, feature) &&
		    (count + 1) * sizeof(*tail) <= tail_size)
			tail[count++].offset += sizeof(added);
	return write_at(fd, entry, sizeof(*entry), added.section.offset) &&
	       write_at(fd, tail + count, tail_size - count * sizeof(*tail),
			start + count * sizeof(*tail) + sizeof(added)) &&
	       write_at(fd, &added, sizeof(added), start + count * sizeof(*tail)) &&
	       write_at(fd, tail, count * sizeof(*tail), start);
}

bool process_end_store(const struct capture *capture, const struct process *process,
		       struct bt_error *error)
{
	AUTO_CLOSE const int fd = open(capture->output.draft, O_RDWR | O_CLOEXEC);
	const struct entry entry = describe(capture, process);
	struct bt_perf_file_header header;
	struct stat status;
	uint64_t start;
	size_t size;
	void *tail;
	bool stored;

	if (fd < 0 || fstat(fd, &status) != 0 ||
	    pread(fd, &header, sizeof(header), 0) != sizeof(header))
		return bt_fail_os(error, errno, "cannot write %s", capture->output.path);
	start = header.data.offset + header.data.size;
	size = (uint64_t)status.st_size - MIN(start, (uint64_t)status.st_size);
	tail = malloc(size + 1);
	if (!tail)
		return bt_fail_no_memory(error);
	stored = (pread(fd, tail, size, (off_t)start) == (ssize_t)size &&
		  append(fd, &header, tail, size, &entry)) ||
		 bt_fail_os(error, errno, "cannot write %s", capture->output.path);
	free(tail);
	return stored;
}
