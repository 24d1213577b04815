#include "capture/recorder/spool.h"

#include <stdatomic.h>

#include "capture/recorder/ring.h"
#include "capture/recorder/valgrind.h"

enum {
	CHUNK_GROWTH = 4, /* chunks start at one page, since most threads are short */
	MIN_RING_CHUNKS = 16,
	MAX_OPTION_SIZE = 32,
	NO_SPACE = 28, /* ENOSPC, which Valgrind's headers lack */
};

enum {
	TRACE,
	JOURNAL,
	LOG,
	FILE_COUNT
};

static struct inherited_file {
	const char *prefix;
	Int fd;
	char option[MAX_OPTION_SIZE];
} files[FILE_COUNT] = {
	[TRACE] = { .prefix = SPOOL_TRACE_OPTION },
	[JOURNAL] = { .prefix = SPOOL_JOURNAL_OPTION },
	[LOG] = { .prefix = SPOOL_LOG_OPTION },
};

static struct spool_header *header;
static bool is_counted;
static bool is_ignored; /* a child of a debugged program */

/* Hides the descriptor from the program, and rewrites the option that an exec passes on. */
static void adopt(struct inherited_file *file)
{
	SizeT length = VG_(strlen)(file->prefix);

	for (Word i = 0; i < VG_(sizeXA)(VG_(args_for_valgrind)); i++) {
		HChar **option = VG_(indexXA)(VG_(args_for_valgrind), i);

		if (VG_(strncmp)(*option, file->prefix, length) != 0)
			continue;
		file->fd = VG_(safe_fd)((Int)VG_(strtoll10)(*option + length, NULL));
		VG_(snprintf)(file->option, sizeof(file->option), "%s%d", file->prefix, file->fd);
		*option = file->option;
		return;
	}
	VG_(fmsg)("%sN is missing: start the recorder with btplug record\n", file->prefix);
	VG_(exit)(1);
}

static SysRes map_trace(uint64_t offset, size_t size)
{
	return VG_(am_shared_mmap_file_float_valgrind)(size, VKI_PROT_READ | VKI_PROT_WRITE,
						       files[TRACE].fd, (Off64T)offset);
}

static void set_counted(bool value)
{
	is_counted = value;
	for (size_t i = 0; i < FILE_COUNT; i++)
		VG_(fcntl)(files[i].fd, VKI_F_SETFD, is_counted ? 0 : VKI_FD_CLOEXEC);
}

void spool_open(void)
{
	SysRes mapped;

	for (size_t i = 0; i < FILE_COUNT; i++)
		adopt(&files[i]);
	mapped = map_trace(0, SPOOL_PAGE);
	if (sr_isError(mapped)) {
		VG_(fmsg)("cannot map a file in the output's folder (errno %lu)\n", sr_Err(mapped));
		VG_(exit)(1);
	}
	header = (struct spool_header *)sr_Res(mapped);
	/* btplug or a fork has counted this process already. */
	set_counted(true);
}

int32_t spool_debugger(void)
{
	return header->debugger;
}

bool spool_debugger_lacks_xml(void)
{
	return header->lacks_xml;
}

void spool_note_stop(int32_t signal, bool is_in_call)
{
	header->stop_signal = signal;
	header->stop_is_in_call = is_in_call;
	header->stops++;
}

void spool_forked(void)
{
	is_ignored = header->debugger != 0;
	header->unfinished++;
}

void spool_leave(void)
{
	header->unfinished -= is_counted;
	set_counted(false);
}

void spool_rejoin(void)
{
	header->unfinished += !is_counted;
	set_counted(true);
}

uint64_t spool_now(void)
{
	uint64_t last = header->clock;
	struct vki_timespec real;
	uint64_t now;

	VG_(clock_gettime)(&real, VKI_CLOCK_MONOTONIC);
	now = (uint64_t)real.tv_sec * 1000000000 + (uint64_t)real.tv_nsec;
	do
		now = now > last ? now : last + 1;
	while (!atomic_compare_exchange_weak(&header->clock, &last, now));
	return now;
}

static bool accepting(void)
{
	return !is_ignored && !header->closed && !header->write_error;
}

static bool succeeded(SysRes result)
{
	if (sr_isError(result))
		header->write_error = (int32_t)sr_Err(result);
	return !sr_isError(result);
}

/* The journal is open for appending, which overrides the offset. */
static bool write_at(Int fd, uint64_t offset, const void *data, size_t size)
{
	SysRes result = VG_(do_syscall)(__NR_pwrite64, (RegWord)fd, (RegWord)data, size, offset, 0,
					0, 0, 0);

	if (succeeded(result) && sr_Res(result) != size)
		header->write_error = NO_SPACE;
	return !header->write_error;
}

void spool_write(struct spool_entry entry, const char *name)
{
	size_t size = VG_ROUNDUP(sizeof(entry) + VG_(strlen)(name) + 1, sizeof(uint64_t));
	struct spool_entry *whole = VG_(calloc)("btplug.entry", 1, size);

	*whole = entry;
	whole->size = (uint32_t)size;
	VG_(strcpy)(whole->name, name);
	if (accepting())
		write_at(files[JOURNAL].fd, 0, whole, size);
	VG_(free)(whole);
}

static struct spool_chunk *new_chunk(struct spool_stream *stream)
{
	const size_t size = stream->chunk_size;
	static uint8_t zeros[SPOOL_MAX_CHUNK];
	struct spool_entry entry = { .kind = SPOOL_CHUNK,
				     .time = spool_now(),
				     .task = stream->task };
	SysRes mapped;

	if (!accepting())
		return NULL;
	stream->chunk_offset = entry.chunk_offset = atomic_fetch_add(&header->end, size);
	/*
	 * The chunk is written first, so that a full disk is an error here and not a SIGBUS
	 * later.
	 */
	if (!write_at(files[TRACE].fd, entry.chunk_offset, zeros, size))
		return NULL;
	mapped = map_trace(entry.chunk_offset, size);
	if (!succeeded(mapped))
		return NULL;
	spool_write(entry, "");
	return (struct spool_chunk *)sr_Res(mapped);
}

static size_t largest_chunk(void)
{
	return header->capacity
		       ? VG_MIN(SPOOL_MAX_CHUNK, VG_PGROUNDDN(header->capacity / MIN_RING_CHUNKS))
		       : SPOOL_MAX_CHUNK;
}

static void refill(struct sink *sink)
{
	static uint8_t dropped[SPOOL_MAX_CHUNK];
	struct spool_stream *stream = (struct spool_stream *)sink;

	spool_stream_commit(stream);
	spool_stream_close(stream);
	stream->chunk_size =
		VG_MAX(SPOOL_PAGE, VG_MIN(stream->chunk_size * CHUNK_GROWTH, largest_chunk()));
	stream->chunk = new_chunk(stream);
	sink->next = stream->chunk ? stream->chunk->packets : dropped;
	sink->end = sink->next + stream->chunk_size - sizeof(struct spool_chunk);
}

void spool_stream_open(struct spool_stream *stream, struct spool_task task)
{
	*stream = (struct spool_stream){
		.sink = { .refill = refill,
			  .now = spool_now,
			  .psb_period =
				  header->debugger ? SPOOL_DEBUGGER_PSB_PERIOD : SPOOL_PSB_PERIOD },
		.task = task,
	};
}

void spool_stream_commit(struct spool_stream *stream)
{
	uint64_t used;

	if (!stream->chunk || !accepting())
		return;
	used = (uint64_t)(stream->sink.next - stream->chunk->packets);
	if (header->debugger)
		header->written += used - stream->chunk->used;
	atomic_store_explicit(&stream->chunk->used, used, memory_order_release);
}

void spool_stream_close(struct spool_stream *stream)
{
	if (!stream->chunk)
		return;
	VG_(am_munmap_valgrind)((Addr)stream->chunk, stream->chunk_size);
	stream->chunk = NULL;
	/* The limit leaves room for the chunk that is about to be opened. */
	if (header->capacity && accepting() &&
	    ring_add(files[TRACE].fd, stream->chunk_offset, stream->chunk_size,
		     header->capacity - largest_chunk()))
		header->has_dropped = true;
}
