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
#include "tests/fixture/perf_reader.h"

#include <support/util.h>
#include <support/vec.h>

#include <err.h>
#include <inttypes.h>
#include <sys/mman.h>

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

/* Code that cannot be read is an error only if it ran, and then libipt says so. */
static void add_mapping(struct process *process, struct bytes body)
{
	struct mmap2_record map;

	BYTES_READ(&body, map);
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

static void add_trace(struct process *process, struct bytes body, struct bytes payload)
{
	struct bt_perf_auxtrace auxtrace;

	BYTES_READ(&body, auxtrace);
	if (auxtrace.tid == UINT32_MAX)
		errx(1, "the trace is per CPU, not per thread");

	struct thread *thread = find_thread(process, auxtrace.tid);

	MUST(vec_reserve(&thread->trace, payload.size));
	memcpy(thread->trace.items + thread->trace.count, payload.data, payload.size);
	thread->trace.count += payload.size;
}

static void read_process(struct process *process, const char *path)
{
	struct perf_reader reader = perf_reader_open(path);

	for (struct read_record record; perf_reader_next(&reader, &record);) {
		if (record.header.type == PERF_RECORD_MMAP2)
			add_mapping(process, record.body);
		else if (record.header.type == BT_PERF_RECORD_AUXTRACE)
			add_trace(process, record.body, record.payload);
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

	/*
	 * By default a section is unmapped, and loses its block cache, whenever control leaves it.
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
