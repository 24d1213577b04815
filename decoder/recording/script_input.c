/* Builds a recording from perf script's text, through a feed. */
#include "decoder/perfdata/script_parser.h"
#include "decoder/recording/recording.h"

#include <btplug/feed.h>
#include <support/util.h>

#include <inttypes.h>
#include <stdio.h>

enum {
	MAX_LINE = 1 << 20,
	COMM_SIZE = 64,
	EVENT_SIZE = 64,
	MAX_REPEATED_ENTRIES = 1 << 24,
};

struct script_reader {
	struct bt_feed *feed;
	struct script_line line;
	struct script_columns heading; /* of a sample whose stack comes after its call chain */
	char heading_comm[COMM_SIZE];
	char event[EVENT_SIZE];     /* of the sample that is being read; empty if unknown */
	char events[2][EVENT_SIZE]; /* the first two that had branch stacks */
	uint64_t count;             /* how often the sample that is being read occurred */
	uint64_t repeated_entries;
	uint64_t line_past_limit; /* whose stack would be repeated too often; 0 if none */
	struct map pids;          /* tid to pid + 1 */
	struct map comms;         /* tid to the hash of its comm */
	bool out_of_memory;
	int32_t last_mapper;
	uint64_t stacks;
	uint64_t damaged_lines;
	uint64_t first_damaged;
	const char *first_damage; /* what is wrong with that line */
};

static const struct script_columns no_columns = { .origin = { BT_NO_ID, BT_NO_ID, BT_NO_ID,
							      BT_NO_TIME } };

static void note_thread(struct script_reader *reader, int32_t pid, int32_t tid)
{
	if (pid != BT_NO_ID)
		reader->out_of_memory |=
			!map_put(&reader->pids, (uint32_t)tid, 0, (uint64_t)pid + 1);
}

static void add_mapping(struct script_reader *reader, const struct perf_mmap *mmap)
{
	const struct bt_feed_origin origin = { mmap->pid, mmap->tid, BT_NO_ID, BT_NO_TIME };
	const struct bt_feed_mapping mapping = { mmap->address, mmap->size,     mmap->offset,
						 mmap->path,    mmap->id.bytes, mmap->id.size };

	note_thread(reader, mmap->pid, mmap->tid);
	note_thread(reader, mmap->pid, mmap->pid);
	if (mmap->pid != BT_NO_ID)
		reader->last_mapper = mmap->pid;
	bt_feed_mapping(reader->feed, &origin, &mapping);
}

static void add_stack(struct script_reader *reader, struct script_columns columns)
{
	/* The text does not say how the stacks were filtered; the check against the code will. */
	static const struct perf_event_attr event = { .exclude_kernel = 1 };
	const struct bt_sample sample = { 0,
					  columns.has_ip,
					  columns.ip,
					  0,
					  reader->line.entries.items,
					  reader->line.entries.count };
	const uint64_t known = map_get(&reader->pids, (uint32_t)columns.origin.tid, 0);
	struct bt_feed_origin origin = { columns.origin.pid, columns.origin.tid, columns.origin.cpu,
					 columns.origin.time };

	/* A sample without a pid is assumed to belong to the process that last mapped something. */
	if (origin.pid == BT_NO_ID)
		origin.pid = known ? (int32_t)(known - 1) : reader->last_mapper;
	if (origin.tid == BT_NO_ID)
		origin.tid = origin.pid;
	if (columns.comm &&
	    map_get(&reader->comms, (uint32_t)origin.tid, 0) != (hash_text(columns.comm) | 1)) {
		map_put(&reader->comms, (uint32_t)origin.tid, 0, hash_text(columns.comm) | 1);
		bt_feed_comm(reader->feed, &origin, columns.comm);
	}
	for (uint64_t i = 0; i < reader->count; i++)
		bt_feed_stack(reader->feed, &origin, &sample, &event);
	reader->stacks += reader->count;
}

static void note_event(struct script_reader *reader)
{
	char *const free_place = reader->events[*reader->events[0] != '\0'];

	if (!*free_place && strcmp(reader->event, reader->events[0]) != 0)
		memcpy(free_place, reader->event, EVENT_SIZE);
}

static void add_sample(struct script_reader *reader, uint64_t line_number)
{
	const struct script_columns *columns = &reader->line.columns;
	const uint64_t repeats = reader->count ? reader->count - 1 : 0;

	reader->repeated_entries +=
		MIN(repeats, MAX_REPEATED_ENTRIES + 1) * reader->line.entries.count;
	if (reader->repeated_entries > MAX_REPEATED_ENTRIES) {
		reader->line_past_limit = line_number;
		return;
	}
	note_event(reader);
	add_stack(reader,
		  columns->has_ip || columns->origin.tid != BT_NO_ID ? *columns : reader->heading);
}

static void add_line(struct script_reader *reader, uint64_t number)
{
	const struct script_line *line = &reader->line;
	const struct script_columns *columns = &line->columns;
	struct script_columns *heading = &reader->heading;

	if (line->type == SCRIPT_HEADING || (line->type == SCRIPT_STACK && columns->event))
		snprintf(reader->event, EVENT_SIZE, "%.*s",
			 columns->event ? (int)columns->event_length : 0,
			 columns->event ? columns->event : "");
	switch (line->type) {
	case SCRIPT_HEADING:
		*heading = *columns;
		if (columns->comm)
			heading->comm = memcpy(reader->heading_comm, columns->comm,
					       strnlen(columns->comm, COMM_SIZE - 2) + 1);
		break;
	case SCRIPT_FRAME:
		if (!heading->has_ip)
			heading->ip = columns->ip;
		heading->has_ip |= columns->has_ip;
		break;
	case SCRIPT_STACK:
		if (line->entries.count)
			add_sample(reader, number);
		*heading = no_columns;
		*reader->event = '\0';
		reader->count = 1;
		break;
	case SCRIPT_COUNT:
		*heading = no_columns;
		reader->count = line->count;
		break;
	case SCRIPT_MMAP:
		add_mapping(reader, &line->mmap);
		break;
	case SCRIPT_FORK:
		note_thread(reader, line->child.pid, line->child.tid);
		bt_feed_fork(reader->feed, line->child, line->parent);
		break;
	case SCRIPT_OTHER:
		*reader->event = '\0';
		*heading = no_columns;
		break;
	}
}

/* Returns the size of the next line, including its LF, CRLF or CR. */
static size_t line_size(struct reader text)
{
	for (size_t i = 0; i < text.left; i++)
		if (text.at[i] == '\n' ||
		    (text.at[i] == '\r' && (i + 1 == text.left || text.at[i + 1] != '\n')))
			return i + 1;
	return text.left;
}

static bool read_lines(struct script_reader *reader, struct reader text)
{
	char *copy = malloc(MAX_LINE + 1);
	bool ok = copy != NULL;

	if (text.left >= 3 && !memcmp(text.at, "\xef\xbb\xbf", 3))
		read_bytes(&text, 3);
	for (uint64_t number = 1; ok && text.left && !reader->line_past_limit; number++) {
		const size_t size = line_size(text);

		*(char *)mempcpy(copy, text.at, MIN(size, MAX_LINE)) = '\0';
		read_bytes(&text, size);
		copy[strcspn(copy, "\r\n")] = '\0';
		ok = script_parse_line(copy, &reader->line);
		add_line(reader, number);
		if ((reader->line.damaged || size > MAX_LINE) && !reader->damaged_lines++) {
			reader->first_damaged = number;
			reader->first_damage = size > MAX_LINE ? "longer than the limit of 1 MiB"
					       : reader->line.entries.count == MAX_SCRIPT_ENTRIES
						       ? "past the limit of 2,048 entries"
						       : "damaged";
		}
	}
	free(copy);
	return ok && !reader->out_of_memory;
}

bool may_be_script(const uint8_t *bytes, size_t size)
{
	return !memchr(bytes, '\0', MIN(size, 1024)) &&
	       (memmem(bytes, size, "/0x", 3) || memmem(bytes, size, "PERF_RECORD_", 12));
}

struct bt_recording *recording_from_script(struct reader text, const char *name,
					   const struct bt_open_options *options,
					   struct bt_error *error)
{
	struct script_reader reader = { .feed = bt_feed_new(error),
					.heading = no_columns,
					.count = 1,
					.last_mapper = BT_NO_ID };
	const bool read = reader.feed && read_lines(&reader, text);
	struct bt_open_options named = *options;
	struct bt_recording *recording;

	named.name = name;
	recording = reader.feed ? bt_feed_finish(reader.feed, &named, error) : NULL;
	vec_free(&reader.line.entries);
	map_free(&reader.pids);
	map_free(&reader.comms);
	if (!recording)
		return NULL;
	recording->summary.container = BT_CONTAINER_TEXT;
	if (reader.damaged_lines)
		warn(&recording->warnings,
		     "line %" PRIu64 " is %s, and the rest of it is left out (%" PRIu64
		     " such in all)",
		     reader.first_damaged, reader.first_damage, reader.damaged_lines);
	if (*reader.events[1])
		warn(&recording->warnings,
		     "it mixes the events %s and %s, whose samples are added up; perf script --per-event-dump separates them",
		     reader.events[0], reader.events[1]);
	recording->summary.warning_count = recording->warnings.count;
	if (!read)
		bt_fail_no_memory(error);
	else if (reader.line_past_limit)
		bt_fail(error,
			"%s: at line %" PRIu64
			", its repeat counts pass the limit of 16,777,216 entries; use the perf.data, or text that is not aggregated",
			name, reader.line_past_limit);
	else if (!reader.stacks)
		bt_fail(error,
			"%s: is text without a branch stack; print them with perf script -F ip,brstack --show-mmap-events",
			name);
	else
		return recording;
	bt_recording_close(recording);
	return NULL;
}
