#include "decoder/lbr/stack.h"
#include "decoder/recording/feed_format.h"
#include "decoder/recording/recording.h"

#include <btplug/feed.h>
#include <btplug/writer.h>
#include <support/util.h>

#include <limits.h>

/* Two events for each mode of stack, the second user-only, then the one for items. An event's id is
 * its number plus 1. */
enum {
	ITEM_EVENT = 2 * (BT_STACK_CALL_STACK + 1),
	MAX_BODY = UINT16_MAX - 16,
};

struct bt_feed {
	int fd;
	struct bt_writer *writer;
	bool failed;
	struct bt_error error;
	size_t size;
	uint8_t body[MAX_BODY];
};

static void put(struct bt_feed *feed, const void *bytes, size_t size)
{
	if (size > sizeof(feed->body) - feed->size)
		feed->failed = !bt_fail(&feed->error, "a sample is too large for a record");
	else if (size)
		memcpy(feed->body + feed->size, bytes, size);
	feed->size += feed->failed ? 0 : size;
}

static void put_word(struct bt_feed *feed, uint64_t word)
{
	put(feed, &word, sizeof(word));
}

static void put_thread(struct bt_feed *feed, const struct bt_feed_origin *origin)
{
	put(feed, &origin->pid, sizeof(origin->pid));
	put(feed, &origin->tid, sizeof(origin->tid));
}

static void send(struct bt_feed *feed, uint32_t type, uint16_t misc)
{
	feed->failed = feed->failed || !bt_writer_add_record(feed->writer, type, misc, feed->body,
							     feed->size, &feed->error);
	feed->size = 0;
}

/* Without sample_id_all the sideband has no times, so records keep their order. */
static bool add_event(struct bt_feed *feed, uint64_t number, struct bt_error *error)
{
	static const uint64_t filters[] = { [BT_STACK_ALL] = PERF_SAMPLE_BRANCH_ANY,
					    [BT_STACK_FILTERED] = PERF_SAMPLE_BRANCH_COND,
					    [BT_STACK_CALL_STACK] = PERF_SAMPLE_BRANCH_CALL_STACK,
					    [ITEM_EVENT / 2] = 0 };
	const bool for_items = number == ITEM_EVENT;
	const struct perf_event_attr attr = {
		.type = for_items ? FEED_EVENT_TYPE : PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
			       (for_items ? PERF_SAMPLE_ADDR | PERF_SAMPLE_RAW
					  : PERF_SAMPLE_PERIOD | PERF_SAMPLE_BRANCH_STACK),
		.exclude_kernel = number & 1,
		.branch_sample_type = filters[number / 2],
	};
	const uint64_t id = number + 1;

	return bt_writer_add_event(feed->writer, &attr, &id, 1,
				   for_items ? "branches" : "branch stacks", error);
}

static void feed_free(struct bt_feed *feed)
{
	bt_writer_free(feed->writer);
	close_descriptor(&feed->fd);
	free(feed);
}

struct bt_feed *bt_feed_new(struct bt_error *error)
{
	struct bt_feed *feed = calloc(1, sizeof(*feed));
	bool ok;

	if (!feed) {
		bt_fail_no_memory(error);
		return NULL;
	}
	feed->fd = temporary_file(error);
	ok = feed->fd >= 0 && (feed->writer = bt_writer_new(feed->fd, error));
	for (uint64_t number = 0; ok && number <= ITEM_EVENT; number++)
		ok = add_event(feed, number, error);
	if (!ok) {
		feed_free(feed);
		return NULL;
	}
	/* A file without any record would look unfinished. */
	send(feed, BT_PERF_RECORD_FINISHED_INIT, 0);
	return feed;
}

void bt_feed_comm(struct bt_feed *feed, const struct bt_feed_origin *origin, const char *comm)
{
	put_thread(feed, origin);
	put(feed, comm, strlen(comm) + 1);
	send(feed, PERF_RECORD_COMM, 0);
}

void bt_feed_fork(struct bt_feed *feed, struct bt_thread child, struct bt_thread parent)
{
	const int32_t ids[] = { child.pid, parent.pid, child.tid, parent.tid };

	put(feed, ids, sizeof(ids));
	put_word(feed, 0); /* the time */
	send(feed, PERF_RECORD_FORK, 0);
}

void bt_feed_mapping(struct bt_feed *feed, const struct bt_feed_origin *origin,
		     const struct bt_feed_mapping *mapping)
{
	const struct build_id id = build_id_of(mapping->build_id, mapping->build_id_size);
	const uint32_t id_size = id.size;

	put_thread(feed, origin);
	put_word(feed, mapping->address);
	put_word(feed, mapping->size);
	put_word(feed, mapping->file_offset);
	put(feed, &id_size, sizeof(id_size));
	put(feed, id.bytes, sizeof(id.bytes));
	put_word(feed, 0); /* protection and flags */
	put(feed, mapping->path, strlen(mapping->path) + 1);
	send(feed, PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_BUILD_ID);
}

static void put_sample_start(struct bt_feed *feed, uint64_t event, uint64_t ip,
			     const struct bt_feed_origin *origin)
{
	put_word(feed, event + 1);
	put_word(feed, ip);
	put_thread(feed, origin);
	put_word(feed, origin->time);
}

void bt_feed_stack(struct bt_feed *feed, const struct bt_feed_origin *origin,
		   const struct bt_sample *sample, const struct perf_event_attr *event)
{
	put_sample_start(feed, 2 * (uint64_t)stack_mode_of(event) + stack_is_user_only(event),
			 sample->has_ip ? sample->ip : 0, origin);
	put_word(feed, (uint32_t)origin->cpu);
	put_word(feed, sample->period);
	put_word(feed, sample->entry_count);
	put(feed, sample->entries, sample->entry_count * sizeof(*sample->entries));
	send(feed, PERF_RECORD_SAMPLE, 0);
}

void bt_feed_item(struct bt_feed *feed, const struct bt_feed_origin *origin,
		  const struct bt_item *item)
{
	const struct fed_item rest = { item->type, item->kind, item->flags };
	const uint32_t size = sizeof(rest);

	put_sample_start(feed, ITEM_EVENT, item->from, origin);
	put_word(feed, item->to);
	put_word(feed, (uint32_t)origin->cpu);
	put(feed, &size, sizeof(size));
	put(feed, &rest, sizeof(rest));
	send(feed, PERF_RECORD_SAMPLE, 0);
}

struct bt_recording *bt_feed_finish(struct bt_feed *feed, const struct bt_open_options *options,
				    struct bt_error *error)
{
	const char *name = options->name ? options->name : "the samples that perf delivered";
	struct bt_recording *recording = NULL;
	struct mapped_file file;

	if (feed->failed)
		*error = feed->error;
	else if (bt_writer_finish(feed->writer, error) &&
		 file_map_descriptor(&file, feed->fd, name, error))
		recording = recording_adopt(file, name, BT_CONTAINER_FEED, options, error);
	/* The spool's events are not those that were recorded. */
	if (recording)
		recording->summary.event_count = 0;
	feed_free(feed);
	return recording;
}
