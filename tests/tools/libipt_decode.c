/*
 * libipt_decode insns FILE    prints TID<tab>0xIP for each instruction, thread by thread
 * libipt_decode count FILE    prints their number, as fast as libipt can
 *
 * An oracle, and the benchmark's peer: it shares no decoding code with btplug.
 * FILE is a per-thread perf.data of one process that never maps other code
 * where some has run. Any decoding error ends it with status 1.
 */
#include "tests/fixture/libipt_insns.h"
#include "tests/fixture/must.h"

#include <btplug/perfdata.h>
#include <support/util.h>
#include <support/vec.h>

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct mmap2_record {
	uint32_t pid;
	uint32_t tid;
	uint64_t address;
	uint64_t size;
	uint64_t offset;
	uint8_t file_id[24];
	uint32_t protection;
	uint32_t flags;
};

struct thread {
	uint32_t tid;
	VEC(uint8_t) trace;
};

struct process {
	struct pt_image_section_cache *sections;
	struct pt_image *image;
	VEC(struct thread) threads;
};

struct bytes {
	const uint8_t *data;
	size_t size;
};

static struct bytes take(struct bytes *from, uint64_t size)
{
	const struct bytes taken = { from->data, size };

	if (size > from->size)
		errx(1, "the file is cut short or damaged");
	from->data += size;
	from->size -= size;
	return taken;
}

#define READ(from, value) memcpy(&(value), take(from, sizeof(value)).data, sizeof(value))

/* Code that cannot be read is an error only if it ran, and then libipt says so. */
static void add_mapping(struct process *process, struct bytes body)
{
	struct mmap2_record map;

	READ(&body, map);
	if (!(map.protection & PROT_EXEC) || !memchr(body.data, 0, body.size))
		return;

	const int section = pt_iscache_add_file(process->sections, (const char *)body.data,
						map.offset, map.size, map.address);

	if (section > 0)
		MUST(pt_image_add_cached(process->image, process->sections, section, NULL) == 0);
}

static struct thread *find_thread(struct process *process, uint32_t tid)
{
	vec_each(thread, &process->threads)
		if (thread->tid == tid)
			return thread;
	MUST(vec_push(&process->threads, (struct thread){ .tid = tid }));
	return vec_last(&process->threads);
}

static void add_trace(struct process *process, struct bytes body, struct bytes *records)
{
	struct bt_perf_auxtrace auxtrace;

	READ(&body, auxtrace);
	if (auxtrace.tid == UINT32_MAX)
		errx(1, "the trace is per CPU, not per thread");

	const struct bytes payload = take(records, auxtrace.size);
	struct thread *thread = find_thread(process, auxtrace.tid);

	MUST(vec_reserve(&thread->trace, payload.size));
	memcpy(thread->trace.items + thread->trace.count, payload.data, payload.size);
	thread->trace.count += payload.size;
}

static struct bytes map_file(const char *path)
{
	AUTO_CLOSE const int fd = open(path, O_RDONLY);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		err(1, "%s", path);

	const void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (data == MAP_FAILED)
		err(1, "%s", path);
	return (struct bytes){ data, (size_t)status.st_size };
}

static void read_process(struct process *process, const char *path)
{
	struct bytes file = map_file(path);
	struct bt_perf_file_header header;

	READ(&file, header);
	if (header.magic != BT_PERF_MAGIC || header.size != sizeof(header))
		errx(1, "%s is not a perf.data in the file form", path);
	take(&file, header.data.offset - sizeof(header));
	for (struct bytes records = take(&file, header.data.size); records.size;) {
		struct perf_event_header record;

		READ(&records, record);

		const struct bytes body = take(&records, record.size - sizeof(record));

		if (record.type == PERF_RECORD_MMAP2)
			add_mapping(process, body);
		else if (record.type == BT_PERF_RECORD_AUXTRACE)
			add_trace(process, body, &records);
	}
	if (!process->threads.count)
		errx(1, "%s has no trace", path);
}

/* By hand, as printf would take most of the time. */
static void print_insn(void *prefix, uint64_t ip)
{
	char text[17], *first = text + sizeof(text);

	*--first = '\n';
	do
		*--first = "0123456789abcdef"[ip & 15];
	while (ip >>= 4);
	fputs_unlocked(prefix, stdout);
	fwrite_unlocked(first, 1, (size_t)(text + sizeof(text) - first), stdout);
}

static int count_blocks(const struct pt_config *config, struct pt_image *image, uint64_t *insns,
			uint64_t *offset)
{
	struct pt_block_decoder *decoder = pt_blk_alloc_decoder(config);

	MUST(decoder && pt_blk_set_image(decoder, image) == 0);

	int status = pt_blk_sync_forward(decoder);

	while (status >= 0 && (status & (pts_event_pending | pts_eos)) != pts_eos) {
		struct pt_event event;
		struct pt_block block;

		if (status & pts_event_pending) {
			status = pt_blk_event(decoder, &event, sizeof(event));
		} else {
			status = pt_blk_next(decoder, &block, sizeof(block));
			*insns += block.ninsn;
		}
	}
	pt_blk_get_offset(decoder, offset);
	pt_blk_free_decoder(decoder);
	return status < 0 && status != -pte_eos ? status : 0;
}

/* Adds to `insns` or, if that is NULL, prints them. */
static void decode(const struct process *process, const struct thread *thread, uint64_t *insns)
{
	const struct pt_config config = { .size = sizeof(config),
					  .begin = thread->trace.items,
					  .end = thread->trace.items + thread->trace.count };
	uint64_t offset = 0;
	char prefix[16];

	snprintf(prefix, sizeof(prefix), "%" PRIu32 "\t0x", thread->tid);

	const int status =
		insns ? count_blocks(&config, process->image, insns, &offset)
		      : libipt_each_insn(&config, process->image, print_insn, prefix, &offset);

	if (status < 0)
		errx(1, "thread %" PRIu32 ", trace byte %" PRIu64 ": %s", thread->tid, offset,
		     pt_errstr(pt_errcode(status)));
}

int main(int argc, char **argv)
{
	if (argc != 3 || (strcmp(argv[1], "insns") != 0 && strcmp(argv[1], "count") != 0))
		errx(2, "usage: libipt_decode insns|count FILE");

	const bool counts = strcmp(argv[1], "count") == 0;
	struct process process = { pt_iscache_alloc(NULL), .image = pt_image_alloc(NULL) };
	uint64_t insns = 0;

	/* By default a section is unmapped, and loses its block cache, whenever control leaves it.
	 */
	MUST(process.image && pt_iscache_set_limit(process.sections, UINT64_MAX) == 0);
	read_process(&process, argv[2]);
	vec_each(thread, &process.threads) {
		decode(&process, thread, counts ? &insns : NULL);
		vec_free(&thread->trace);
	}
	if (counts)
		printf("%" PRIu64 "\n", insns);
	vec_free(&process.threads);
	pt_image_free(process.image);
	pt_iscache_free(process.sections);
	if (fflush(stdout) != 0 || ferror(stdout))
		err(1, "standard output");
	return 0;
}
