#include "capture/recorder/spool.h"

#include <stdatomic.h>

#include "capture/recorder/flight.h"
#include "capture/recorder/ring.h"
#include "capture/recorder/standalone.h"

enum {
	CHUNK_GROWTH = 4, /* chunks start at one page, since most threads are short */
	MIN_RING_CHUNKS = 16,
	MAX_BACKLOG = 2, /* of chunks that a flight recorder has yet to make room for */
	MAX_OPTION_SIZE = 32,
	JOURNAL_MARGIN = 256 << 10, /* room for the last entry, while other processes append too */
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
static bool is_ignored; /* this process is not recorded, and nor are its children */

/* Hides the descriptor from the program, and rewrites the option that an exec passes on. */
static void adopt(struct inherited_file *file)
{
	HChar **option = standalone_find_option(file->prefix);

	if (!option) {
		VG_(fmsg)("%sN is missing: start the recorder with btplug record\n", file->prefix);
		VG_(exit)(1);
	}
	file->fd = VG_(safe_fd)((Int)VG_(strtoll10)(*option + VG_(strlen)(file->prefix), NULL));
	VG_(fcntl)(file->fd, VKI_F_SETFD, 0);
	VG_(snprintf)(file->option, sizeof(file->option), "%s%d", file->prefix, file->fd);
	*option = file->option;
}

static SysRes map_trace(uint64_t offset, size_t size)
{
	return VG_(am_shared_mmap_file_float_valgrind)(size, VKI_PROT_READ | VKI_PROT_WRITE,
						       files[TRACE].fd, (Off64T)offset);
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
}

struct spool_header *spool_shared_header(void)
{
	return header;
}

int spool_trace_fd(void)
{
	return files[TRACE].fd;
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

void spool_close_on_exec(void)
{
	for (size_t i = 0; i < FILE_COUNT; i++)
		VG_(fcntl)(files[i].fd, VKI_F_SETFD, VKI_FD_CLOEXEC);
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

bool spool_is_recording(void)
{
	return header && !is_ignored && !header->closed && !header->write_error;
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
	SysRes result = system_call(__NR_pwrite64, (UWord)fd, (UWord)data, size, offset);

	if (succeeded(result) && sr_Res(result) != size)
		header->write_error = VKI_ENOSPC;
	return !header->write_error;
}

static void append(struct spool_entry entry, const void *data, size_t data_size)
{
	size_t size = VG_ROUNDUP(sizeof(entry) + data_size + 1, sizeof(uint64_t));
	struct spool_entry *whole = VG_(calloc)("btplug.entry", 1, size);

	*whole = entry;
	whole->size = (uint32_t)size;
	VG_(memcpy)(whole->name, data, data_size);
	write_at(files[JOURNAL].fd, 0, whole, size);
	VG_(free)(whole);
}

static uint64_t file_size_limit(void)
{
	struct vki_rlimit limit;

	return VG_(getrlimit)(VKI_RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : VKI_RLIM_INFINITY;
}

static bool journal_fits(uint64_t limit, uint64_t size)
{
	return limit == VKI_RLIM_INFINITY ||
	       (uint64_t)VG_(fsize)(files[JOURNAL].fd) + size <= limit;
}

void spool_give_up(const char *reason)
{
	struct spool_entry entry;

	if (!spool_is_recording())
		return;
	entry = spool_entry_now(SPOOL_END);
	entry.end.how = SPOOL_UNRECORDED;
	if (journal_fits(file_size_limit(), SPOOL_PAGE))
		append(entry, reason, VG_(strlen)(reason));
	is_ignored = true;
}

/*
 * A write past the file size limit would send the program a SIGXFSZ. A limit that btplug has too
 * fails the whole recording. One that the program has set ends only that process's history.
 */
static void stop_at_file_size_limit(uint64_t limit)
{
	if (limit >= header->file_size_limit)
		header->write_error = VKI_EFBIG;
	else
		spool_give_up("its file size limit is too low for the recorder's files");
	VG_(log_output_sink).fd = -1;
}

void spool_expect_file_size_limit(uint64_t limit)
{
	if (limit < header->file_size_limit && !journal_fits(limit, JOURNAL_MARGIN))
		stop_at_file_size_limit(limit);
}

struct spool_entry spool_entry_now(enum spool_kind kind)
{
	return (struct spool_entry){
		.kind = kind,
		.time = spool_now(),
		.task = { (uint32_t)VG_(getpid)(), (uint32_t)VG_(gettid)() },
	};
}

static void write_entry(struct spool_entry entry, const void *data, size_t size)
{
	const uint64_t limit = file_size_limit();

	if (!spool_is_recording())
		return;
	if (journal_fits(limit, JOURNAL_MARGIN))
		append(entry, data, size);
	else
		stop_at_file_size_limit(limit);
}

struct spool_values *spool_values(void)
{
	return &header->values;
}

uint64_t spool_reserve(uint64_t size)
{
	/* The room is taken only if it fits, so that chunks of trace still can. */
	return header->end + size + SPOOL_MAX_CHUNK > file_size_limit()
		       ? 0
		       : atomic_fetch_add(&header->end, VG_PGROUNDUP(size));
}

bool spool_write_reserved(uint64_t offset, const void *data, size_t size)
{
	SysRes result;

	if (offset + size > file_size_limit())
		return false;
	result = system_call(__NR_pwrite64, (UWord)files[TRACE].fd, (UWord)data, size, offset);
	return !sr_isError(result) && sr_Res(result) == size;
}

void spool_write(struct spool_entry entry, const char *name)
{
	write_entry(entry, name, VG_(strlen)(name));
}

static void announce_chunk(const struct spool_stream *stream, struct spool_entry entry)
{
	static uint64_t calls[SPOOL_MAX_FRAMES];

	entry.chunk_size = (uint32_t)stream->chunk_size;
	entry.frame_count = (uint32_t)shadow_stack_copy(&stream->stack, calls, SPOOL_MAX_FRAMES);
	write_entry(entry, calls, entry.frame_count * sizeof(*calls));
	if (flight_is_on())
		flight_request(MAX_BACKLOG);
}

static struct spool_chunk *new_chunk(struct spool_stream *stream)
{
	const size_t size = stream->chunk_size;
	static uint8_t zeros[SPOOL_MAX_CHUNK];
	struct spool_entry entry = { .kind = SPOOL_CHUNK,
				     .time = spool_now(),
				     .task = stream->task };
	SysRes mapped;

	if (!spool_is_recording())
		return NULL;
	entry.chunk_offset = flight_take_spare(size);
	if (!entry.chunk_offset)
		entry.chunk_offset = atomic_fetch_add(&header->end, size);
	stream->chunk_offset = entry.chunk_offset;
	if (entry.chunk_offset + size > file_size_limit()) {
		stop_at_file_size_limit(file_size_limit());
		return NULL;
	}
	/*
	 * The chunk is written first, so that a full disk is an error here and not a SIGBUS
	 * later.
	 */
	if (!write_at(files[TRACE].fd, entry.chunk_offset, zeros, size))
		return NULL;
	mapped = map_trace(entry.chunk_offset, size);
	if (!succeeded(mapped))
		return NULL;
	announce_chunk(stream, entry);
	return (struct spool_chunk *)sr_Res(mapped);
}

static size_t largest_chunk(void)
{
	if (flight_is_on())
		return header->flight.chunk_limit;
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

static void follow_stack(struct sink *sink, enum event_kind kind, uint64_t call, uint64_t sp)
{
	struct shadow_stack *stack = &((struct spool_stream *)sink)->stack;

	if (kind == EVENT_STACK_CALL)
		shadow_stack_call(stack, call, sp);
	else if (kind == EVENT_STACK_RETURN)
		shadow_stack_return(stack, sp);
	else
		shadow_stack_jump(stack, sp);
}

void spool_stream_open(struct spool_stream *stream, struct spool_task task)
{
	*stream = (struct spool_stream){
		.sink = { .refill = refill,
			  .now = spool_now,
			  .follow_stack = follow_stack,
			  .psb_period =
				  header->debugger ? SPOOL_DEBUGGER_PSB_PERIOD : SPOOL_PSB_PERIOD },
		.task = task,
	};
}

void spool_stream_commit(struct spool_stream *stream)
{
	uint64_t used;

	if (!stream->chunk || !spool_is_recording())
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
	if (header->capacity && spool_is_recording() &&
	    ring_add(files[TRACE].fd, stream->chunk_offset, stream->chunk_size,
		     header->capacity - largest_chunk()))
		header->has_dropped = true;
}
