#include "capture/software/flight_buffer.h"

#include <fcntl.h>
#include <stdatomic.h>

#include <btplug/processes.h>
#include <support/map.h>
#include <support/util.h>

enum {
	MIN_CHUNKS = 32,
	MAX_CHUNK = 256 << 10,
	CHUNKS_PER_THREAD = 4, /* so the chunks being written take a quarter of the buffer */
	MIN_SWEEP = 256,       /* entries */
	KEPT_CRASHES = 16,
};

enum key {
	KEY_PROCESS,
	KEY_THREAD,
	KEY_DROPPED,
};

static void set_chunk_limit(const struct flight_buffer *buffer)
{
	const uint64_t size =
		buffer->capacity / MAX(MIN_CHUNKS, CHUNKS_PER_THREAD * buffer->live.count);
	uint32_t limit = MAX_CHUNK;

	/* A power of two changes seldom, so that a dropped chunk usually fits the next one. */
	while (limit > size && limit > SPOOL_PAGE)
		limit /= 2;
	buffer->spool->header->flight.chunk_limit = limit;
}

void flight_buffer_init(struct flight_buffer *buffer, struct spool *spool, uint64_t capacity)
{
	*buffer = (struct flight_buffer){ .spool = spool, .capacity = capacity };
	set_chunk_limit(buffer);
}

/* Without support for holes the file keeps its size, and only the spare chunk is reused. */
static void punch_hole(int fd, uint64_t offset, uint64_t size)
{
	fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size);
}

static void drop(struct flight_buffer *buffer, struct spool_entry *chunk)
{
	const int fd = buffer->spool->trace_fd;
	const uint64_t unused =
		atomic_exchange(&buffer->spool->header->flight.spare,
				chunk->chunk_offset + chunk->chunk_size / SPOOL_PAGE);

	if (unused)
		punch_hole(fd, unused - unused % SPOOL_PAGE, unused % SPOOL_PAGE * SPOOL_PAGE);
	buffer->complete_bytes -= chunk->chunk_size;
	chunk->kind = SPOOL_DROPPED;
}

static void drop_oldest(struct flight_buffer *buffer)
{
	uint64_t open_bytes = 0;
	size_t dropped = 0;

	vec_each(thread, &buffer->live)
		open_bytes += thread->chunk ? thread->chunk->chunk_size : 0;
	/* Many idle threads must not leave the busy ones without history. */
	open_bytes = MIN(open_bytes, buffer->capacity / 2);
	while (buffer->complete_bytes + open_bytes > buffer->capacity)
		drop(buffer, buffer->complete.items[dropped++]);
	buffer->complete.count -= dropped;
	if (dropped)
		memmove(buffer->complete.items, buffer->complete.items + dropped,
			buffer->complete.count * sizeof(*buffer->complete.items));
}

/* The last chunk of a thread is seldom full, and a short process has little else. */
static void trim(const struct flight_buffer *buffer, struct spool_entry *chunk)
{
	const int fd = buffer->spool->trace_fd;
	uint64_t used;

	if (pread(fd, &used, sizeof(used), (off_t)chunk->chunk_offset) != sizeof(used))
		return;
	used = (used + sizeof(struct spool_chunk) + SPOOL_PAGE - 1) / SPOOL_PAGE * SPOOL_PAGE;
	if (used >= chunk->chunk_size)
		return;
	punch_hole(fd, chunk->chunk_offset + used, chunk->chunk_size - used);
	chunk->chunk_size = (uint32_t)used;
}

/* Ends the chunk that a thread is writing, or with a tid of 0 those of a whole process. */
static bool complete_chunks(struct flight_buffer *buffer, uint32_t pid, uint32_t tid)
{
	for (size_t i = buffer->live.count; i--;) {
		const struct live_thread thread = buffer->live.items[i];

		if (thread.task.pid != pid || (tid && thread.task.tid != tid))
			continue;
		if (thread.chunk) {
			trim(buffer, thread.chunk);
			if (!vec_push(&buffer->complete, thread.chunk))
				return false;
			buffer->complete_bytes += thread.chunk->chunk_size;
		}
		buffer->live.items[i] = buffer->live.items[--buffer->live.count];
	}
	return true;
}

static bool follow_threads(struct flight_buffer *buffer, struct spool_entry *entry)
{
	const struct live_thread thread = { entry->task,
					    entry->kind == SPOOL_CHUNK ? entry : NULL };
	const uint32_t pid = entry->task.pid;

	switch (entry->kind) {
	case SPOOL_FORK:
	case SPOOL_START:
	case SPOOL_CHUNK:
		return complete_chunks(buffer, pid, entry->task.tid) &&
		       vec_push(&buffer->live, thread);
	case SPOOL_EXEC:
		return complete_chunks(buffer, pid, 0) && vec_push(&buffer->live, thread);
	case SPOOL_EXIT:
		return complete_chunks(buffer, pid, entry->task.tid);
	case SPOOL_END:
		/* A process that runs on unrecorded may still write to its chunks. */
		return entry->end.how == SPOOL_UNRECORDED || complete_chunks(buffer, pid, 0);
	case SPOOL_REAPED:
		return complete_chunks(buffer, pid, 0);
	default:
		return true;
	}
}

static bool need(struct map *needed, struct spool_task task)
{
	return map_put(needed, KEY_PROCESS, task.pid, 1) &&
	       map_put(needed, KEY_THREAD, task.tid, 1);
}

/* Finds the threads with history, the latest crashes, and the ancestors whose mappings they use. */
static bool find_needed(const struct flight_buffer *buffer, struct map *needed)
{
	size_t crashes = 0;
	bool ok = true;

	vec_each(thread, &buffer->live)
		ok = ok && need(needed, thread->task);
	for (size_t i = buffer->entries.count; ok && i--;) {
		const struct spool_entry *entry = buffer->entries.items[i];

		if (entry->kind == SPOOL_CHUNK ||
		    (entry->kind == SPOOL_END && entry->end.how == SPOOL_SIGNALED &&
		     bt_signal_is_crash(entry->end.code) && crashes++ < KEPT_CRASHES))
			ok = need(needed, entry->task);
		else if (entry->kind == SPOOL_FORK && map_get(needed, KEY_THREAD, entry->task.tid))
			ok = need(needed, entry->parent);
		else if (entry->kind == SPOOL_DROPPED &&
			 !map_get(needed, KEY_DROPPED, entry->task.pid))
			ok = map_put(needed, KEY_DROPPED, entry->task.pid, (uintptr_t)entry);
	}
	return ok;
}

static bool is_needed(const struct spool_entry *entry, const struct map *needed)
{
	switch (entry->kind) {
	case SPOOL_FORK:
		return map_get(needed, KEY_THREAD, entry->task.tid) ||
		       map_get(needed, KEY_PROCESS, entry->task.tid);
	case SPOOL_START:
	case SPOOL_RENAME:
	case SPOOL_EXIT:
		return map_get(needed, KEY_THREAD, entry->task.tid);
	case SPOOL_DROPPED:
		return map_get(needed, KEY_DROPPED, entry->task.pid) == (uintptr_t)entry &&
		       map_get(needed, KEY_PROCESS, entry->task.pid);
	default:
		return map_get(needed, KEY_PROCESS, entry->task.pid);
	}
}

/* Frees the entries of dropped chunks, and of ended threads and processes without history. */
static bool sweep(struct flight_buffer *buffer)
{
	struct map needed = { 0 };
	const bool ok = find_needed(buffer, &needed);
	size_t kept = 0;

	vec_each(entry, &buffer->entries)
		if (!ok || is_needed(*entry, &needed))
			buffer->entries.items[kept++] = *entry;
		else
			free(*entry);
	buffer->entries.count = kept;
	buffer->next_sweep = 2 * kept + MIN_SWEEP;
	map_free(&needed);
	return ok;
}

/* A JIT reports the same anonymous memory each time that it makes the memory executable again. */
static bool is_repeat(const struct flight_buffer *buffer, const struct spool_entry *entry)
{
	const struct mapped_range *range = &entry->map.range;

	for (size_t i = buffer->entries.count;
	     entry->kind == SPOOL_MAP && !entry->name[0] && i--;) {
		const struct spool_entry *earlier = buffer->entries.items[i];
		const struct mapped_range *known = &earlier->map.range;

		if (earlier->task.pid != entry->task.pid)
			continue;
		if (earlier->kind == SPOOL_EXEC || (earlier->kind == SPOOL_MAP && earlier->name[0]))
			break;
		if (earlier->kind == SPOOL_MAP && known->start <= range->start &&
		    range->start + range->size <= known->start + known->size)
			return true;
	}
	return false;
}

/* Returns a copy of the next whole entry of the journal, or NULL. Sets *ok to false on failure. */
static struct spool_entry *read_entry(struct flight_buffer *buffer, bool *ok)
{
	const int fd = buffer->spool->journal_fd;
	const off_t offset = (off_t)buffer->journal_offset;
	struct spool_entry fixed, *entry;

	if (pread(fd, &fixed, sizeof(fixed), offset) != sizeof(fixed) ||
	    fixed.size <= sizeof(fixed))
		return NULL;
	entry = malloc(fixed.size);
	*ok = entry != NULL;
	if (!entry || pread(fd, entry, fixed.size, offset) != fixed.size) {
		free(entry);
		return NULL;
	}
	buffer->journal_offset += fixed.size;
	return entry;
}

bool flight_buffer_update(struct flight_buffer *buffer, flight_visitor *visit, void *context,
			  struct bt_error *error)
{
	const uint64_t punched = buffer->journal_offset / SPOOL_PAGE * SPOOL_PAGE;
	bool ok = true;

	for (struct spool_entry *entry; ok && (entry = read_entry(buffer, &ok));) {
		if (is_repeat(buffer, entry) || !(ok = vec_push(&buffer->entries, entry))) {
			free(entry);
			continue;
		}
		ok = follow_threads(buffer, entry);
		if (ok && !visit(context, entry, error))
			return false;
	}
	if (buffer->journal_offset - punched >= SPOOL_PAGE)
		punch_hole(buffer->spool->journal_fd, punched,
			   buffer->journal_offset / SPOOL_PAGE * SPOOL_PAGE - punched);
	drop_oldest(buffer);
	set_chunk_limit(buffer);
	return (ok && (buffer->entries.count < buffer->next_sweep || sweep(buffer))) ||
	       bt_fail_no_memory(error);
}

bool flight_buffer_collect(struct flight_buffer *buffer, struct bt_error *error)
{
	return (sweep(buffer) || bt_fail_no_memory(error)) &&
	       spool_collect_entries(buffer->spool, buffer->entries.items, buffer->entries.count,
				     error);
}

void flight_buffer_free(struct flight_buffer *buffer)
{
	vec_each(entry, &buffer->entries)
		free(*entry);
	vec_free(&buffer->entries);
	vec_free(&buffer->complete);
	vec_free(&buffer->live);
}
